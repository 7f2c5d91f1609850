"""A decision in one line, as search, `related`, lists and hooks give it."""

from collections.abc import Iterable, Iterator

from thinkserver.thinking.model.session import Decision, Hit, Session
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.text.wording import clip, label, one_line

_ID_LENGTH = 100
_OUTCOME_LENGTH = 240


def line(decision: Decision, limit: int) -> str:
    """Its id, title, date and outcome, in at most `limit` characters."""
    session = decision.session
    title = one_line(decision.title, max(20, limit // 4))
    facts = [one_line(decision.id, _ID_LENGTH), title, session.date, *replacement_note(session)]
    start = " · ".join(facts)
    return clip(f"{start} · {outcome(decision, limit)}", limit)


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
            notes = replacement_note(session) + origin_note(session, home)
            yield "  " + " · ".join([decision.title, *notes, outcome(decision, _OUTCOME_LENGTH)])


def _hit_line(hit: Hit) -> str:
    entry, thought = hit.entry, hit.entry.thought
    branch = f" [{label(thought.branch, 100)}]" if thought.branch else ""
    fate = f" (superseded by #{entry.superseded_by})" if entry.superseded_by else ""
    fate += " (on a rejected branch)" if hit.rejected else ""
    place = f"{one_line(hit.decision.id, MAX_NAME_LENGTH)} #{entry.position}"
    return f"{place} · {thought.timestamp[:10]}{branch} · {hit.excerpt}{fate}"


def brief(decision: Decision) -> str:
    """Enough to tell it from the others in a list."""
    session = decision.session
    facts = [session.date, session.state, *replacement_note(session)]
    return " · ".join([*facts, one_line(decision.title, 60)])


def outcome(decision: Decision, limit: int) -> str:
    """Its conclusion, or its last step marked as such: many chains never conclude."""
    if decision.conclusion is None:
        return f"No conclusion; last step: {one_line(decision.last.thought.text, limit)}"
    mark = "Conclusion" if decision.session.concluded else "Earlier conclusion"
    return f"{mark}: {one_line(decision.conclusion.thought.text, limit)}"


def replacement_note(session: Session) -> list[str]:
    new = session.about.replaced_by
    return [f"replaced by {label(new, _ID_LENGTH)}"] if new else []


def origin_note(session: Session, home: str | None) -> list[str]:
    """Who recorded it and where, if that is not plain."""
    author, elsewhere = session.about.author, home not in (None, session.project)
    notes = [f"by {label(author, _ID_LENGTH)}"] if author else []
    return notes + [f"from {label(session.project, 200)}"] * elsewhere
