"""Along the links between sessions. `model.standing` has the rules."""

from collections.abc import Callable, Iterator

from thinkserver.thinking.model.session import LinkEnd, Session
from thinkserver.thinking.model.standing import stands
from thinkserver.thinking.model.store import Reader, SessionQuery


def newest_successor(
    reader: Reader, token: str, counts: Callable[[Session], bool] = bool
) -> str | None:
    """Of those that stand and count, one that no other has replaced, and best one not retired."""
    ranks: dict[str, tuple[bool, int]] = {}
    for end in reached(reader, token, later=True):
        if (session := with_token(reader, end.token)) is None:
            ranks[end.token] = True, 0
        elif stands(session) and counts(session):
            ranks[end.token] = not session.about.retirement, session.key

    def is_last(each: str) -> bool:
        return not any(end.token in ranks for end in reached(reader, each, later=True))

    return next(filter(is_last, sorted(ranks, key=ranks.__getitem__, reverse=True)), None)


def reached(reader: Reader, token: str, *, later: bool) -> Iterator[LinkEnd]:
    """Nearest first. Forwards, a session with no conclusion yet ends the way."""
    tokens = [token]
    for each in tokens:
        for found in reader.links(each):
            start, end = (found.old, found.new) if later else (found.new, found.old)
            if start.token != each or end.token in tokens:
                continue
            session = with_token(reader, end.token) if later else None
            if session is None or session.standing.conclusion:
                tokens.append(end.token)
                yield end


def with_token(reader: Reader, token: str) -> Session | None:
    """In any repository, and in the trash too."""
    return next(iter(reader.sessions(SessionQuery(tokens=[token], trashed=None))), None)
