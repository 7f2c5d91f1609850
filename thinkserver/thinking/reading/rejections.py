"""What a decision rejected, and what the decisions that it replaced had rejected.

Overturning a decision does not make its rejected options good. They stay rejected unless a later
decision of the chain has a branch of that name, or names the option in its conclusion. A
correction may overrule a rejection in any words, so one that it touches on is no longer given.
"""

from thinkserver.thinking.model.session import Branch, Rejection, Session
from thinkserver.thinking.model.store import Reader, fold_name
from thinkserver.thinking.reading.entries import SessionReader, is_correction, shown
from thinkserver.thinking.text import function_words, words
from thinkserver.thinking.text.wording import one_line

_VERDICT_LENGTH = 1000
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
            if _is_overruled(reading, branch):
                continue
            terms = _terms(branch.name)
            if not (terms and any(terms <= conclusion for conclusion in concluded_on)):
                verdict = one_line(shown(reading.entry(branch.head)).thought.text, _VERDICT_LENGTH)
                rejections.append(Rejection(branch.name, verdict, session_id))
        weighed.update(fold_name(branch.name) for branch in branches)
        if earlier and (conclusion := reading.conclusion()):
            concluded_on.append(_terms(conclusion.thought.text))
    return tuple(rejections)


def _is_overruled(reading: SessionReader, branch: Branch) -> bool:
    last = reading.conclusion()
    if not (last and last.position > branch.head and is_correction(last)):
        return False
    # The problem's words and the old conclusion's are those of any option.
    around = {reading.session.first, last.revises or branch.head} - {branch.head}
    known = _terms(" ".join(reading.entry(at).thought.text for at in around))
    said = function_words.terms(last.thought.text[:_READ_CHARACTERS]).keys()
    own = _terms(branch.name) | (_terms(reading.entry(branch.head).thought.text) - known)
    return not own.isdisjoint(said)


def _terms(text: str) -> set[str]:
    return set(words.document(text[:_READ_CHARACTERS]).split())
