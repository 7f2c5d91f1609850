"""What a decision rejected, and what the decisions that it replaced had rejected.

Overturning a decision does not make its rejected options good. They stay rejected unless a later
decision of the chain has a branch of that name, or names the option in its conclusion.
"""

from thinkserver.thinking.model.session import Rejection, Session
from thinkserver.thinking.model.store import Reader, fold_name
from thinkserver.thinking.reading.entries import SessionReader, shown
from thinkserver.thinking.text import words
from thinkserver.thinking.text.wording import one_line

_VERDICT_LENGTH = 160
_READ_CHARACTERS = 4000


def in_force(
    reader: Reader, session: Session, earlier: dict[str, Session]
) -> tuple[Rejection, ...]:
    """`earlier` holds what it replaced by id, nearest first."""
    rejections: list[Rejection] = []
    weighed: set[str] = set()
    concluded_on: list[set[str]] = []
    for session_id, each in [(None, session), *earlier.items()]:
        reading = SessionReader(reader, each)
        branches = reading.branches()
        for branch in branches:
            if branch.status != "rejected" or fold_name(branch.name) in weighed:
                continue
            terms = _terms(branch.name)
            if not (terms and any(terms <= conclusion for conclusion in concluded_on)):
                verdict = one_line(shown(reading.entry(branch.head)).thought.text, _VERDICT_LENGTH)
                rejections.append(Rejection(branch.name, verdict, session_id))
        weighed.update(fold_name(branch.name) for branch in branches)
        if earlier and (conclusion := reading.conclusion()):
            concluded_on.append(_terms(conclusion.thought.text))
    return tuple(rejections)


def _terms(text: str) -> set[str]:
    return set(words.document(text[:_READ_CHARACTERS]).split())
