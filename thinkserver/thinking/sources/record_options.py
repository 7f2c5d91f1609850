"""The options that a decision record weighs, and which of them it chose."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from thinkserver.thinking.text.outline import Section, plain

MAX_OPTIONS = 30

_ITEM = re.compile(r"( {0,3})(?:[-*+]|\d{1,2}[.)]) +(.+)")
_NAME_AND_REASON = re.compile(r"\*\*(.{1,200}?)\*\*(.*)|(.{1,200}?)(?:: | [-\u2013—] |\. )(.*)")
_LABEL = re.compile(r"(?:option|alternative) #?(\d{1,2}|[a-z])\b[ :.)\u2013—-]*", re.IGNORECASE)
_MARKED = re.compile(
    r"[(\[\u2013—-] ?(?:chosen|selected|accepted|preferred)\b|^chosen|✅", re.IGNORECASE
)
_VERDICT = re.compile(r"(good|bad|pros?|cons?)(?:, because|:) ?(.*)", re.IGNORECASE)
_CHOSEN = re.compile(r"^[*_]{0,2}Chosen(?: option)?[*_]{0,2}:[*_]{0,2}\s*", re.IGNORECASE | re.M)
_QUOTED = re.compile(r"[\"'“](.{1,300}?)[\"'”](?=,|\.?$| because)", re.MULTILINE)
_SEE_BELOW = re.compile(r"(?:it )?comes out best \(see below\)\.?")
_ASPECT = re.compile(r"(?:pros|cons|(?:dis)?advantages|examples?|comparison)\b", re.IGNORECASE)


class Option(msgspec.Struct):
    name: str
    text: str
    is_alternative: bool
    """It stands under a heading that says that it was not chosen."""

    @property
    def against(self) -> str:
        """What speaks for an option is not why it was turned down."""
        return self.because("bad", "con", "cons") or ("" if self.because("good") else self.text)

    def because(self, *verdicts: str) -> str:
        found = (_VERDICT.match(plain(line).lstrip("-*+ ")) for line in self.text.splitlines())
        reasons = (it[2] for it in found if it and it[1].lower() in verdicts)
        return "; ".join(it.rstrip(".") for it in reasons if it)


def weigh(decision: str, groups: Sequence[list[Section]]) -> tuple[str, list[tuple[str, str]]]:
    """The decision, led by what was chosen, and the other options with what spoke against each.

    A group is a section of options with its subsections.
    """
    options: dict[str, Option] = {}
    for group in groups:
        earlier = dict(options)
        for option in _options(group):
            # A list of names is often followed by a section for each, under much the same name.
            if known := earlier.get(_closest(option.name, list(earlier), 0.7)):
                known.text = option.text or known.text
            elif len(options) < MAX_OPTIONS:
                options[option.name] = option
    named = ""
    if said := _CHOSEN.search(decision):
        before, decision = decision[: said.start()], decision[said.end() :]
        if quoted := _QUOTED.match(decision):
            named, decision = quoted[1], quoted[1] + decision[quoted.end() :]
        decision = f"{decision}\n\n{before}".strip()
    chosen = next((name for name in options if _MARKED.search(name)), "")
    candidates = [name for name, it in options.items() if said or not it.is_alternative]
    named = named or plain(decision[:300]).partition("because")[0]
    chosen = chosen or _closest(named, candidates, 0.5)
    if chosen and (label := _LABEL.match(decision)):  # "Option 2" tells nothing once it is alone
        after = decision[label.end() :].lstrip(", ")
        if not after or after.startswith("because"):
            decision = ", ".join(filter(None, [_unlabelled(chosen), after]))
    if chosen and (merits := options[chosen].because("good", "pro", "pros")):
        decision = _SEE_BELOW.sub(lambda _: f"{merits}.", decision, count=1)
    # While the chosen one is unknown, any option might be it.
    others = [it for it in options.values() if it.name != chosen and (chosen or it.is_alternative)]
    return decision, [(_unlabelled(it.name), it.against) for it in others]


def _unlabelled(name: str) -> str:
    label = _LABEL.match(name)
    return (label and name[label.end() :]) or name


def _options(group: list[Section]) -> Iterator[Option]:
    top, *below = group
    is_alternative = bool(re.search("alternative|reject|other|not chosen", top.heading.lower()))
    found: list[tuple[str, list[str]]] = []
    for section in below:
        if section.level <= below[0].level and not _ASPECT.match(plain(section.heading)):
            found.append((section.heading, list(section.lines)))
        elif found:
            found[-1][1].extend(["", f"{section.heading}:", *section.lines])
    for name, lines in (found or _listed(top.prose))[:MAX_OPTIONS]:
        name = re.sub(r"^\d\d?[.)] ", "", plain(name)).strip(" :.")
        if name.lower() not in ("", "n/a", "none", "tbd"):
            yield Option(name, "\n".join(lines).strip(), is_alternative)


def _listed(lines: list[str]) -> list[tuple[str, list[str]]]:
    """The items of a list, the rows of a table, or paragraphs that open in bold."""
    found: list[tuple[str, list[str]]] = []
    indent, in_table, in_bold = None, False, False
    for line in lines:
        item = None if in_bold else _ITEM.match(line)
        is_bold = line.startswith("**") and not _ASPECT.match(plain(line))
        if line.startswith("|"):
            name, *cells = (cell.strip() for cell in line.strip("|").split("|"))
            if in_table:
                found.append((name, ["; ".join(cells)]))
            in_table = in_table or "--" in name
        elif (item and indent in (None, item[1])) or (is_bold and indent is None):
            indent, in_bold = item[1] if item else None, not item
            found.append(_name_and_reason(item[2] if item else line))
        elif found:
            found[-1][1].append(line.strip())
    return found


def _name_and_reason(item: str) -> tuple[str, list[str]]:
    label = _LABEL.match(item)
    start = label.end() if label else 0
    rest = item[start:] if item.startswith("**", start) else plain(item[start:])
    parts = _NAME_AND_REASON.match(rest)
    name, reason = (parts[1] or parts[3], parts[2] or parts[4] or "") if parts else ("", "")
    if not name or name.count("(") > name.count(")"):
        return item, []
    marked = " (chosen)" if _MARKED.match(reason.lstrip()) else ""
    return item[:start] + name + marked, [reason.lstrip(" :.\u2013—-")]


def _closest(wanted: str, names: list[str], least: float) -> str:
    """The name that `wanted` repeats best, by its label, as in "Option B", or by its words."""
    if label := _LABEL.search(wanted):
        for name in names:
            if (own := _LABEL.match(name)) and own[1].lower() == label[1].lower():
                return name
    words = _words(wanted)

    def likeness(name: str) -> tuple[float, int, bool]:
        own = _words(name)
        shared = len(words & own)
        return shared / max(1, min(len(words), len(own))), shared - len(own - words), name == wanted

    best = max(names, key=likeness, default="")
    return best if likeness(best)[0] >= least else ""


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", plain(text).lower())) - {"a", "an", "the", "use", "we", "will"}
