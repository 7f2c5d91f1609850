"""What one decision record says, in whichever of the usual layouts it is written."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import PurePosixPath
from typing import Literal

from thinkserver.thinking.sources.record_options import weigh
from thinkserver.thinking.text.outline import Section, outline, plain

Status = Literal["superseded", "retired", "accepted", "proposed"]

# What a heading holds. `proposal` and `summary` stand in for a decision that has no heading.
_PARTS = {
    "options": r"(?:considered|rejected|other) (?:options|alternatives|approaches|solutions)\b.*"
    r"|(?:options?|alternatives?)(?: \w+)? (?:considered|rejected|not chosen)\b.*"
    r"|options|alternatives?|alternative (?:options|approaches|solutions)|pros and cons of .*",
    "decision": r"decisions?(?: outcome| made| taken| summary| (?:and|&) .*)?"
    r"|outcome|resolution|(?:chosen|selected) (?:option|solution|approach)",
    "proposal": r"proposal|(?:proposed )?(?:solution|design|approach|decision)|what|conclusion"
    r"|recommendation",
    "summary": r"summary|abstract|tl;dr",
    "rationale": r"(?:decision )?(?:rationale|justification|reasoning|reasons)",
    "context": r"(?:context|background)\b.*|problem(?: statement)?|motivation|why|issue"
    r"|decision drivers",
    "consequences": r"(?:positive |negative )?consequences\b.*|implications|trade-?offs",
}
_DECIDING = ("decision", "proposal", "summary")
_PART = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _PARTS.items()))
# In the order in which they outrank each other, since some records list each status they have had.
_STATUSES: dict[Status, str] = {
    "superseded": r"super[sc]ee?ded|replaced",
    "retired": r"deprecated|rejected|reverted|retired|obsoleted?|withdrawn|abandoned|declined"
    r"|cancell?ed|revoked|reversed|archived|outdated|not (?:accepted|approved|adopted)",
    "accepted": r"accepted|approved|adopted|agreed|decided|implemented|active|done|completed?"
    r"|final|amended|current|ratified|published|confirmed|in (?:use|effect|force)",
    "proposed": r"proposed|pending|draft|open|(?:in |under )?review|on hold|deferred|not yet",
}
_STATUS = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in _STATUSES.items()))
_STATUS_ENDS = re.compile(r"$| ?\W\W| ?[(:\d]| (?:on|by|in|as|since|at|with)\b")
_REPLACEMENT = re.compile(
    r"\b(?:(?P<by>(?:super[sc]ee?ded|replaced|obsoleted)(?: (?:on|in) [\d-]{4,10})?"
    r"[ _-]?(?:by|with))|super[sc]ee?des|replaces|obsoletes)\b",
    re.IGNORECASE,
)
_IN_PART = re.compile(r"\b(?:part(?:ly|ially|s? of)|in part|partial)\b", re.IGNORECASE)
_OTHER_RELATION = re.compile(
    r"(?<![\w\[-])(?:amend|see |relate|refine|extend|clarif|depend|because|which)"
    r"|[;.] (?![^\[]{0,300}\])",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"\[?(?:(?:.{0,40}? [\u2013—-] )?(?:[A-Z]{1,9}-)?"
    r"(?i:adr|(?:architectur(?:e|al) )?decision record)"
    r"(?:(?:-[A-Za-z]{1,20})?[ #_-]{0,2}\d+\b\]?[ :.\u2013—-]*|\]? ?[:\u2013—-] )"
    r"|(?i:decision) \d+[:.] |0\d+\]?[ :.\u2013—-]+|\d+(?:[.:)\]]| [\u2013—-]) )"
)
_FIELD = re.compile(r"[-*+>: ]{0,6}([A-Za-z][A-Za-z _-]{1,24}?)(?::| =) ?(.*)")
_BOLD_LABEL = re.compile(r"(?:[-*] )?\*{0,2}([A-Z][\w ]{2,40})(?::\*{0,2}|\*\*:?)(.*)")
_LABEL = re.compile(r"\W{0,6}(\w{1,12})\W{0,2}[:\uff1a]")
_BESIDE_THE_TEXT = "stat|date|meta|links|related|more info|references|notes"
_PICTURE = re.compile(r"^!\[[^\[\]\n]*\]\([^()\n]*\)$", re.MULTILINE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_FIELDS = ("date", "decision date", "decided", "date decided", "accepted", "created")
_LONGEST_FIELD = 1000


class Record:
    def __init__(self, path: str, text: str) -> None:
        """`path` is from the work tree's root, with slashes."""
        self.path = path
        self._file = PurePosixPath(path)
        sections = outline(text, self._file.suffix.lower())
        if not any(_part(it.heading) in ("decision", "proposal") for it in sections):
            sections = [part for it in sections for part in _split_at_labels(it)]
        first = sections[1] if sections[1:] else sections[0]
        is_a_part = _part(first.heading) or _key(first.heading) == "status"
        # "# Decision: use queues" is a title all the same.
        titled = first.heading and (not is_a_part or (first.level == 1 and ":" in first.heading))
        self._head = sections[: 2 if titled else 1]
        self._sections = sections[len(self._head) :]
        self._groups = _grouped(self._sections)
        self._fields: dict[str, str] = {}
        self._statements: list[str] = []
        self._read_fields(sections)
        written = self._fields.get("title", "")
        written = first.heading if titled and (first.level == 1 or not written) else written
        self.title = _title(written) or _title(re.sub(r"[-_]", " ", self._file.stem))
        self.is_template = bool(re.fullmatch(r"[\[{<].*[\]}>]|NUMBER\. TITLE|Title", self.title))
        self.context = self._text("context")
        self.consequences = self._text("consequences")
        self.decision, self.rejected = weigh(self._decision(), self._groups.get("options", []))
        self.status = _status(self._fields.get("status", ""))
        self.superseded_by: set[str] = set()
        """The paths of the records that replace all of it, once `records.link` has found them."""

    @property
    def doubt(self) -> str | None:
        """Why it cannot be read rightly. Its headings and its fields must be in English."""
        names = [it.heading for it in self._sections]
        names += [found[1] for it in self._head for found in map(_LABEL.match, it.prose) if found]
        if "status" not in self._fields and (foreign := next(filter(_is_foreign, names), None)):
            return f"Its status may be under {foreign}, which is not understood"
        unknown = [it.heading for it in self._sections if it.text and not _is_known(it.heading)]
        if unknown and self._groups.keys().isdisjoint(_DECIDING):
            return f"It states no decision, unless under {' or '.join(unknown[:3])}"
        return None if self.decision else "It states no decision"

    @property
    def date(self) -> str | None:
        """YYYY-MM-DD."""
        written = [self._fields.get(name, "") for name in _DATE_FIELDS]
        written.append(plain(self._fields.get("status", "")))
        if in_name := re.match(r"((?:19|20)\d\d)-?(\d\d)-?(\d\d)(?!\d)", self._file.name):
            written.append("-".join(in_name.groups()))
        return next(filter(None, map(_date, written)), None)

    def replacements(self, *, by: bool) -> Iterator[str]:
        """The words that name what replaces the whole of this record, or else what it replaces."""
        for statement in self._statements:
            verbs = list(_REPLACEMENT.finditer(statement))
            for verb, end in zip(verbs, [*(it.start() for it in verbs[1:]), None], strict=False):
                named = _OTHER_RELATION.split(statement[verb.end() : end], maxsplit=1)[0]
                around = statement[max(0, verb.start() - 20) : verb.end()] + named
                if bool(verb["by"]) == by and not _IN_PART.search(around):
                    yield named

    def _read_fields(self, sections: list[Section]) -> None:
        """Only the head, the status and the links are asked: prose speaks of other records too."""
        for index, section in enumerate(sections):
            heading, rest = _heading_and_rest(section.heading)
            name = _key(heading)
            lines = [line[:_LONGEST_FIELD] for line in (rest, *section.prose)]
            if name in ("status", "state", *_DATE_FIELDS):
                self._fields.setdefault(name.replace("state", "status"), "\n".join(lines).strip())
            elif _REPLACEMENT.fullmatch(name):
                self._statements += [f"{name} {line}" for line in lines]
            elif index >= len(self._head) and not re.match("meta|links|related|more info", name):
                continue
            for key, value in _fields(lines):
                if value and (index < len(self._head) or re.match("meta|stat", name)):
                    self._fields.setdefault(key.replace("state", "status"), value)
                if key == "status" or _REPLACEMENT.fullmatch(key):
                    self._statements.append(f"{key} {value}")
            for line in _unwrapped(lines):
                opening = re.sub(r"^\W*(?:This \w+ (?:is |was |has been )?)?", "", line)
                if name == "status" or _REPLACEMENT.match(opening):
                    self._statements.append(line)

    def _decision(self) -> str:
        decision = next(filter(None, map(self._text, _DECIDING)), "")
        if not decision and ("status" in self._fields or re.search(r"\d", self._file.stem)):
            # A short record may be no more than a title and a paragraph.
            lines = (line for line in self._head[-1].lines if not _is_field(line))
            said = "\n".join(lines).strip()
            decision = said if "status" not in self._fields else said or self.title
        decision = _PICTURE.sub("", decision).strip() or decision
        return decision and f"{decision}\n\n{self._text('rationale')}".strip()

    def _text(self, part: str) -> str:
        groups = self._groups.get(part, [])
        if not any(it.text or ":" in it.heading for group in groups for it in group):
            return ""
        pieces: list[str] = []
        for top, *below in groups:
            heading, rest = _heading_and_rest(top.heading)
            pieces += [f"{heading}:" if pieces else "", rest, top.text]
            for section in below:
                pieces += [f"{plain(section.heading).rstrip(':')}:", section.text]
        return "\n\n".join(filter(None, pieces))


def _heading_and_rest(heading: str) -> tuple[str, str]:
    """As in "Status: accepted"."""
    name, _, rest = heading.partition(":")
    return plain(name), rest.strip(" *")


def _key(label: str) -> str:
    return " ".join(re.sub(r"^[\W\d]*(?:the )?|[_:]", " ", plain(label).lower()).split())


def _part(heading: str) -> str:
    found = _PART.fullmatch(_key(_heading_and_rest(heading)[0]).rstrip(" ?0123456789"))
    return (found and found.lastgroup) or ""


def _is_known(heading: str) -> bool:
    return bool(_part(heading) or re.match(_BESIDE_THE_TEXT, _key(heading)))


def _is_foreign(name: str) -> bool:
    return bool(re.search(r"[^\W\x00-\x7f]", name))


def _grouped(sections: list[Section]) -> dict[str, list[list[Section]]]:
    """The sections of each part, each with its subsections."""
    groups: dict[str, list[list[Section]]] = {}
    enclosing: list[tuple[str, list[Section]]] = []
    for section in sections:
        while enclosing and enclosing[-1][1][0].level >= section.level:
            enclosing.pop()
        outer, part = enclosing[-1][0] if enclosing else "", _part(section.heading)
        # An option has a "Consequences" of its own, while a decision's are the record's.
        lifted = outer not in ("options", part) and part in ("options", "decision", "consequences")
        if part and (not outer or lifted):
            enclosing.append((part, [section]))
            groups.setdefault(part, []).append(enclosing[-1][1])
        elif outer:
            enclosing[-1][1].append(section)
    return groups


def _split_at_labels(section: Section) -> Iterator[Section]:
    """For records that write `**Decision:**` where others have a heading."""
    if _part(section.heading):
        yield section
        return
    front_matter = [] if section.level else section.prose[:]
    current = Section(section.level, section.heading, prose=front_matter)
    prose = set(section.prose)
    for line in section.lines:
        label = _BOLD_LABEL.match(line) if line in prose else None
        if label and (
            _part(label[1]) or (_key(label[1]) == "status" and (not label[2] or current.level == 7))
        ):
            yield current
            current, line = Section(7, label[1]), label[2].strip()
        current.lines.append(line)
        if label or line in prose:
            current.prose.append(line)
    yield current


def _fields(lines: list[str]) -> Iterator[tuple[str, str]]:
    """`Name: value` in any dress, and tables that have the names down the side or along the top."""
    names: list[str] = []
    key = ""
    for line in lines:
        is_item = line.lstrip().startswith(("- ", "* "))
        if line.lstrip().startswith("|"):
            cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
            keys = [_key(cell) for cell in cells]
            if "status" in keys and (len(cells) > 2 or "date" in keys):
                names = keys
            elif re.search(r"\w", line):
                yield from zip(names or keys[:1], cells if names else cells[1:], strict=False)
        elif key and is_item and not _FIELD.match(line.replace("**", "")):
            yield key, line.lstrip(" -*")  # a list under a name
        else:
            key = ""
            for piece in re.split(r" [|·•] |<br ?/?>| (?=\*\*\w+:)", line):
                if field := _FIELD.match(re.sub(r"\*\*|__|\*(?=:)|(?<=:)\*", "", piece)):
                    key = "" if field[2] else _key(field[1])
                    value = field[2].strip(" :")
                    quoted = value[:1] in ("'", '"') and value.endswith(value[0])
                    yield _key(field[1]), value[1:-1] if quoted else value


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """Gives a "Superseded by" that ends a line to the next, or to each item of a list."""
    verb = ""
    for line in filter(None, lines):
        is_field = re.match(r"[-* ]*\w[\w ]*\**:(?!/)", line)
        yield line if is_field else f"{verb} {line}"
        if ending := re.search(rf"{_REPLACEMENT.pattern}[:* ]{{0,4}}$", line, re.IGNORECASE):
            verb = "" if _IN_PART.search(line) else ending[0]
        elif not line.lstrip().startswith(("- ", "* ")) or is_field:
            verb = ""


def _is_field(line: str) -> bool:
    return line.startswith("|") or any(len(name.split()) < 3 for name, _ in _fields([line]))


def _title(written: str) -> str:
    title = plain(written)
    for _ in range(2):  # "Architecture Decision Record: 7. Title"
        title = title[number.end() :] if (number := _NUMBER.match(title)) else title
    return title.strip()


def _status(written: str) -> Status:
    """Without a status a record stands. One with an unknown status is not taken to stand."""
    written = re.sub(r"~~[^~]{0,200}~~", "", written)
    found: list[str | None] = []
    for line in written.splitlines():
        for clause in re.split(r"[.,;|→]|->", plain(line).lower()):
            clause = clause.lstrip(" -*:0123456789")
            if not (word := _STATUS.search(clause)):
                continue
            if word.lastgroup in ("superseded", "retired") and _IN_PART.search(line):
                found.append("accepted")
            elif not found or (not word.start() and _STATUS_ENDS.match(clause, word.end())):
                found.append(word.lastgroup)
    unknown: Status = "proposed" if re.search(r"\w", written) else "accepted"
    return next((status for status in _STATUSES if status in found), unknown)


def _date(written: str) -> str | None:
    """None for 01/02/2024, which may be either of two days."""
    text = written[:200].lower()
    year = month = day = 0
    if found := re.search(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        year, month, day = map(int, found.groups())
    elif found := re.search(r"\b(\d\d?)([-/.])(\d\d?)\2(\d{4})", text):
        day, month, year = int(found[1]), int(found[3]), int(found[4])
        if month > 12:
            day, month = month, day
        elif day <= 12 and day != month and found[2] != ".":
            return None
    elif named := re.search(rf"(?<![a-z])({'|'.join(_MONTHS)})", text):
        in_full, short = re.search(r"\b\d{4}\b", text), re.search(r"\b\d\d?(?![\d:])", text)
        if in_full and short:
            year, month, day = int(in_full[0]), _MONTHS.index(named[1]) + 1, int(short[0])
    with suppress(ValueError):
        return date(year, month, day).isoformat()
    return None
