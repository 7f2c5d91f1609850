"""A decision in one line, as search, `related`, lists and hooks give it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from itertools import groupby

from msgspec.structs import replace

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import Decision, Hit, Reason, Rejection, Surviving
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.reading.entries import TITLE_LENGTH
from thinkserver.thinking.text import reasons
from thinkserver.thinking.text.wording import clip_at_word, counted, label, own_text

NOT_HERE = "not in this checkout"

_ID_LENGTH = 100
_OUTCOME_LENGTH = 240
_MOST_REJECTED, _SHORTEST_REJECTION = 2, 40
_SPEAKERS = {None: "Reason:", "person": "Person:", "plan": "Plan:", "agent": "Agent:"}
_OWN_MARK = r"(?i)^[\s#*_]*(?:final )?conclusion[*_]*\s*[:\u2014\n][\s*_]*(?=\S)"


def line(decision: Decision, limit: int, about: Set[str] = frozenset()) -> str:
    """Its id, title, date and outcome, and what it rejected, in at most `limit` characters.

    Of several reasons, it gives those that are nearest to the terms that it is `about`.
    """
    name, title = label(decision.id, _ID_LENGTH), own_text(decision.headline, limit)
    facts = [decision.session.date, *caveat(decision), *origin_note(decision, None)]
    room = limit - len(" · ".join([name, *facts, ""]))
    # The reasons have the room, where the title only repeats one or would crowd out the best.
    best = _reasons(reasons.best(decision.reasons, room, about)[:1], room, about)
    spare = room - len(best) - len(" · ") if reasons.gives_one(decision.reasons) else room
    if _is_titled(decision) and not title.endswith("…") and len(title) <= min(limit // 3, spare):
        facts.insert(0, title)
        room -= len(f"{title} · ")
    rejected = [rejection(each, room // 2) for each in decision.rejected[:_MOST_REJECTED]]
    wanted = sum(len(each) + len(" · ") for each in rejected)
    said = outcome(decision, max(room - wanted, room // 2), about)
    for index in range(len(rejected)):
        share = (room - len(said)) // (len(rejected) - index) - len(" · ")
        if share >= _SHORTEST_REJECTION:
            said += f" · {rejection(decision.rejected[index], share)}"
    return clip_at_word(" · ".join([name, *facts, said]), limit)


def hit_lines(hits: Iterable[Hit], home: str | None) -> Iterator[str]:
    """A line for each hit, and under each session's first one, what that session came to.

    With no `home`, the hits are from any project, and each names its own.
    """
    seen = set()
    for hit in hits:
        decision, session = hit.decision, hit.decision.session
        yield _hit_line(hit) if home else f"{session.project}: {_hit_line(hit)}"
        if session.key not in seen:
            seen.add(session.key)
            notes = caveat(decision) + origin_note(decision, home)
            title = own_text(decision.headline, 2 * TITLE_LENGTH)
            yield "  " + " · ".join([title, *notes, outcome(decision, _OUTCOME_LENGTH)])


def _hit_line(hit: Hit) -> str:
    entry, thought = hit.entry, hit.entry.thought
    branch = f" [{label(thought.branch, 100)}]" if thought.branch else ""
    fate = f" (superseded by #{entry.superseded_by})" if entry.superseded_by else ""
    fate += " (on a rejected branch)" if hit.rejected else ""
    if thought.author not in (None, hit.decision.session.about.author):
        fate += f" (by {label(thought.author or '', _ID_LENGTH)})"
    place = f"{label(hit.decision.id, MAX_NAME_LENGTH)} #{entry.position}"
    return f"{place} · {clock.local(thought.timestamp)[:10]}{branch} · {hit.excerpt}{fate}"


def state_here(decision: Decision) -> str:
    return state(decision) if decision.holds else f"{state(decision)}, {NOT_HERE}"


def brief(decision: Decision) -> str:
    """Enough to tell it from the others in a list."""
    return f"{decision.session.date} · {state_here(decision)} · {own_text(decision.headline, 60)}"


def outcome(decision: Decision, limit: int, about: Set[str] = frozenset()) -> str:
    """Its reasons, its conclusion, or its last step marked as such: many chains never conclude."""
    is_record = decision.session.origin == "record"
    if not is_record and (said := _reasons(decision.reasons, limit, about)):
        return said
    mark, thought = conclusion_mark(decision), (decision.conclusion or decision.last).thought
    said = f"{mark} {_whole_sentences(without_own_mark(thought.text), limit - len(mark) - 1)}"
    room = limit - len(said) - len(" · ")
    why = reasons.gives_one(decision.reasons) and _reasons(decision.reasons, room, about)
    return f"{said} · {why}" if why else said


def prose(decision: Decision, limit: int, *, with_person: bool) -> str:
    """Its title, its reasons and what it rejected, with no id and no mark, for other people."""
    last = (decision.conclusion or decision.last).thought
    if last.by_hand and not with_person:
        return ""
    given = [it for it in decision.reasons if with_person or it.speaker != "person"]
    chosen = reasons.best(given, limit)
    said = [it.text for it in given if it in chosen]
    if decision.session.origin == "record" or not decision.reasons:
        said.insert(0, _whole_sentences(without_own_mark(last.text), limit))
    if said and _is_titled(decision) and not said[0].startswith(decision.headline.rstrip("…")):
        said.insert(0, decision.headline)
    said += (rejection(replace(it, earlier=None), limit) for it in decision.rejected)
    return " ".join(_joined(said).split()) if said else ""


def on_files(decision: Decision, paths: Collection[str]) -> Decision:
    """With the reasons that were given for these files, if it gave any for some files only."""
    own = [it for it in decision.reasons if any(path in paths for path in it.files)]
    general = [it for it in decision.reasons if not it.files]
    return replace(decision, reasons=tuple(own or general or decision.reasons))


def _is_titled(decision: Decision) -> bool:
    """Otherwise its title is only the first sentence of what follows it."""
    if decision.session.origin != "thoughts":
        return bool(decision.session.about.title)
    outcome = " ".join((decision.conclusion or decision.last).thought.text[:200].split())
    return not f"{outcome} ".startswith(f"{decision.headline} ")


def _reasons(given: Sequence[Reason], limit: int, about: Set[str]) -> str:
    """In their own order, each run of them after the name of its speaker."""
    chosen = reasons.best(given, limit - len(_SPEAKERS[None]) - 1, about)
    while True:
        runs = groupby((it for it in given if it in chosen), lambda it: it.speaker)
        said = " · ".join(
            f"{_SPEAKERS[speaker]} {own_text(_joined(it.text for it in run), limit)}"
            for speaker, run in runs
        )
        if len(said) <= max(limit, 0):
            return said
        chosen.pop()


def _whole_sentences(text: str, limit: int) -> str:
    """All of it, or its first sentence and its best others. Only one that is too long is cut."""
    whole = own_text(text, max(limit, 10))
    found = reasons.weighed(text) if whole.endswith("…") else []
    if not found or len(found[0].text) > limit:
        return whole
    chosen = [found[0], *reasons.best(found[1:], limit - len(found[0].text) - 1)]
    return own_text(_joined(it.text for it in found if it in chosen), limit)


def _joined(sentences: Iterable[str]) -> str:
    """The items of a list often have no full stop."""
    *first, last = sentences
    closed = (f"{it}." if re.search(r"(?i)[a-z\d`)]$|\w\"$", it) else it for it in first)
    return " ".join([*closed, last])


def conclusion_mark(decision: Decision) -> str:
    if decision.conclusion is None:
        return "Last step:"
    return "Conclusion:" if decision.session.standing.concluded else "Earlier conclusion:"


def without_own_mark(conclusion: str) -> str:
    """Models often begin one with the very word that we put before it."""
    mark = re.match(_OWN_MARK, conclusion[:40])
    return conclusion[mark.end() :] if mark else conclusion


def rejection(rejected: Rejection, limit: int) -> str:
    where = f" (in {label(rejected.earlier, _ID_LENGTH)})" if rejected.earlier else ""
    start = f"Rejected {label(rejected.branch, 60)}{where}: "
    return start + _whole_sentences(rejected.verdict, limit - len(start))


def state(decision: Decision) -> str:
    """The one wording of a session's state, for every list, line and view."""
    new, word = decision.replaced_by, decision.session.state
    if new is None:
        return word
    replaced = f"replaced by {label(new, _ID_LENGTH)}"
    return f"retired, {replaced}" if word == "retired" else replaced


def caveat(decision: Decision) -> list[str]:
    """Its state and its code's, unless they are what a reader takes for granted."""
    gone = [] if decision.holds else [NOT_HERE]
    return gone if decision.session.state == "concluded" else [state(decision), *gone]


def surviving(lines: Surviving) -> str:
    written = counted(lines.written, "line")
    return f"Still standing: {lines.standing:,} of the {written} that it wrote"


def origin_note(decision: Decision, home: str | None) -> list[str]:
    """Who recorded it and where, if that is not plain."""
    session, branch = decision.session, decision.other_git_branch
    outcome_by = (decision.conclusion or decision.last).thought.author
    authors = filter(None, dict.fromkeys((session.about.author, outcome_by)))
    names = " and ".join(label(author, _ID_LENGTH) for author in authors)
    notes = [f"by {names}"] if names else []
    notes += [f"on git branch {label(branch, _ID_LENGTH)}"] if branch else []
    is_from_elsewhere = home not in (None, session.project) and not session.source
    return [*notes, f"from {label(session.project, 200)}"] if is_from_elsewhere else notes
