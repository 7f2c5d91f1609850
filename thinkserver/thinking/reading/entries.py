"""Read one session out of a snapshot, and work out what in it still stands."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model.session import Branch, Contents, Entry, Reason, Session
from thinkserver.thinking.model.standing import rewound_by, supersedes
from thinkserver.thinking.model.store import Reader, derived_id
from thinkserver.thinking.model.thought import Thought, side_branch
from thinkserver.thinking.text.masking import mask
from thinkserver.thinking.text.wording import clip_at_word, visible

TITLE_LENGTH = 80
_MOST_WEIGHED = 100
_WITHHELD = "[The person's words stay in their own store.]"

_FIRST_SENTENCE = r"(?s).{12,}?(?:[.?!](?=\s)|[\u3002\uff1f\uff01]|(?=\n))"


class SessionReader:
    """Entries come as they were sent. Pass them through `shown` before a person sees them."""

    def __init__(self, reader: Reader, session: Session) -> None:
        self.session = session
        self._reader = reader

    def entries(
        self,
        start: int = 1,
        stop: int | None = None,
        *,
        newest_first: bool = False,
        chars: int | None = None,
    ) -> Iterator[Entry]:
        """Positions `start` to `stop`, both included, fetched as they are asked for."""
        session = self.session
        last = session.last if stop is None else min(stop, session.last)
        positions = range(max(start, session.first), last + 1)
        positions = positions[::-1] if newest_first else positions
        size = 4  # small at first: a caller may want one entry, and each may be a megabyte
        while page := positions[:size]:
            found = self._page(min(page[0], page[-1]), max(page[0], page[-1]), chars)
            yield from reversed(found) if newest_first else found
            positions, size = positions[size:], min(size * 2, 64 if chars is None else 512)

    def entry(self, position: int) -> Entry:
        return self._page(position, position, None)[0]

    def opening(self) -> Entry:
        """The first thought, or what took its place."""
        entry = self.entry(self.session.first)
        while entry.superseded_by:
            entry = self.entry(entry.superseded_by)
        return entry

    def conclusion(self) -> Entry | None:
        position = self.session.standing.conclusion or 0
        return self.entry(position) if position >= self.session.first else None

    def is_corrected(self) -> bool:
        return (last := self.conclusion()) is not None and is_correction(last)

    def stands(self, entry: Entry) -> bool:
        return not (entry.superseded_by or self.is_rejected(entry))

    def last_standing(self) -> Entry:
        standing = filter(self.stands, self.entries(newest_first=True))
        return next(standing, None) or self.entry(self.session.last)

    def is_rejected(self, entry: Entry) -> bool:
        name = entry.thought.side_branch
        branches = self._reader.branches(self.session.key, name) if name else []
        return any(branch.status == "rejected" for branch in branches)

    def branches(self) -> list[Branch]:
        return [each for each in self._reader.branches(self.session.key) if side_branch(each.name)]

    def _page(self, start: int, stop: int, chars: int | None) -> list[Entry]:
        key, token, standing = self.session.key, self.session.token, self.session.standing
        rows = {row.position: row for row in self._reader.rows(key, start, stop, chars)}
        superseded_by = {
            revision.revises: revision.position
            for revision in self._reader.revisions(key, start, stop)
            if revision.revises in rows
            and supersedes(revision, rows[revision.revises].thought, standing)
        }
        for position, row in rows.items():
            row.thought.id = row.thought.id or derived_id(token, position)
        return [
            Entry(at, row.thought, row.revises, rewound_by(at, standing) or superseded_by.get(at))
            for at, row in rows.items()
        ]


def shown(entry: Entry, *, original: bool = False) -> Entry:
    return replace(entry, thought=presentable(entry.thought, original=original))


def presentable(thought: Thought, *, original: bool = False) -> Thought:
    """As it was written, with `main` as no branch. Unless `original`, it is `legible`."""
    thought = thought.unredacted() if original else legible(thought.unredacted())
    if thought.branch and not thought.side_branch:
        bare = replace(thought, text="", branch=None, branch_from=None, branch_status=None)
        return _with_text(bare, thought.text)
    return thought


def legible(thought: Thought) -> Thought:
    """With credentials masked, and nothing in it that a person would not see."""
    return masked(thought, _legible)


def masked(thought: Thought, hide: Callable[[str], str] = mask) -> Thought:
    lists = thought.tags or thought.axioms or thought.assumptions or thought.remaining_steps
    if not (lists or thought.available_tools or thought.recommended_tools or thought.original):
        text = hide(thought.text)
        return thought if text == thought.text else _with_text(thought, text)
    # The branch's name is left as it is, because other rows refer to it.
    fields = _in_all(msgspec.to_builtins(replace(thought, text="", branch=None)), hide)
    rest = replace(msgspec.convert(fields, Thought), branch=thought.branch)
    return _with_text(rest, hide(thought.text))


def masked_contents(contents: Contents) -> Contents:
    about = replace(contents.about, title=contents.about.title and mask(contents.about.title))
    return replace(
        contents,
        thoughts=list(map(masked, contents.thoughts)),
        about=about,
        files=tuple(map(mask, contents.files)),
        lines={mask(path): each for path, each in contents.lines.items()},
        removed={mask(path): each for path, each in contents.removed.items()},
    )


def for_a_team(contents: Contents) -> Contents:
    """Masked, and with a mark in the place of what a person said in a conversation."""
    about, thoughts = contents.about, contents.thoughts
    if thoughts and thoughts[0].speaker == "person" and not about.title:
        others = (it.text for it in thoughts if it.speaker != "person")
        about = replace(about, title=clip_at_word(next(others, ""), TITLE_LENGTH) or None)
    return masked_contents(replace(contents, thoughts=list(map(withheld, thoughts)), about=about))


def withheld(thought: Thought) -> Thought:
    """It keeps its place, so that both stores count the session's thoughts alike."""
    return replace(thought, text=_WITHHELD, weight=None) if thought.speaker == "person" else thought


def reasons_of(reading: SessionReader) -> tuple[Reason, ...]:
    """An agent's steps are its own account, and a correction is all that counts after it."""
    origin = reading.session.origin
    if origin == "thoughts" or reading.is_corrected():
        return ()
    from thinkserver.thinking.text import reasons

    thoughts = [shown(it).thought for it in islice(reading.entries(), _MOST_WEIGHED)]
    if origin == "conversation":
        thoughts.sort(key=lambda it: it.number)
        return tuple(
            Reason(it.text, it.weight or 0, it.speaker) for it in thoughts if it.text != _WITHHELD
        )
    if origin == "record":  # its first part is its context
        return tuple(reasons.weighed(f"# Context\n\n{thoughts[0].text}") if thoughts[1:] else ())
    return reasons.in_message("\n\n".join(it.text for it in thoughts if not it.branch))


def is_correction(conclusion: Entry) -> bool:
    is_added_by_hand = bool(conclusion.thought.by_hand) and conclusion.position > 1
    return conclusion.revises is not None or is_added_by_hand


def titles_of(session: Session, first: Entry, conclusion: Entry | None) -> tuple[str, str]:
    """Its title and its headline. The entries must be `shown` already.

    An agent's first step names the problem, even if it was revised later. A note, a commit and a
    record begin with the answer, which a correction overrules.
    """
    given = " ".join(_legible(session.about.title or "").split())
    title = clip_at_word(given, 2 * TITLE_LENGTH) or _first_sentence(first)
    begins_with_answer = session.origin != "thoughts" or first.thought.concludes
    if conclusion and is_correction(conclusion) and begins_with_answer:
        return title if given else _first_sentence(conclusion), _first_sentence(conclusion)
    return title, title


def _first_sentence(entry: Entry) -> str:
    text = entry.thought.text.lstrip("#* \t\r\n")[: 2 * TITLE_LENGTH]
    sentence = re.match(_FIRST_SENTENCE, text)
    return clip_at_word(" ".join((sentence[0] if sentence else text).split()), TITLE_LENGTH)


def _legible(text: str) -> str:
    return visible(mask(text))


def _with_text(thought: Thought, text: str) -> Thought:
    """A mask can be longer than what it hides, and the limit is on what was sent."""
    copy = replace(thought, text="")
    copy.text = text
    return copy


def _in_all(value: Any, hide: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _in_all(item, hide) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_in_all(item, hide) for item in value]
    return hide(value) if isinstance(value, str) else value
