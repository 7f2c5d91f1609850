"""Which decision a conversation's edits belong to.

It is the session of the conversation's latest step, whether or not that has concluded. So that one
early decision does not collect a day's work, it is left when a prompt changes the subject, and
four hours after its last step in any case. A step in it opens it again, as does a prompt about it.
"""

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recording.placement import Chains
from thinkserver.thinking.text import function_words, words

OPEN_SECONDS = 4 * 3600
READ_THOUGHTS = 20
_READ_CHARACTERS = 2000
_LEAST_TERMS, _LEAST_SHARED = 2, 0.25


def latest(lookup: Lookup, chains: Chains) -> Session | None:
    """In this repository, and recent enough to be open."""
    found = lookup.sessions(tokens=[chains.latest.token]) if chains.latest else []
    return next((it for it in found if it.updated_at > clock.ago(OPEN_SECONDS)), None)


def subject_of(prompt: str) -> set[str]:
    """Empty for one such as "yes, go ahead", which goes on with whatever is in hand."""
    terms = function_words.terms(prompt[:_READ_CHARACTERS]).keys() - function_words.GO_AHEAD
    return terms if len(terms) >= _LEAST_TERMS else set()


def is_about(lookup: Lookup, session: Session, subject: set[str]) -> bool:
    """Whether a fair share of these terms are in its title, its latest steps or its paths."""
    reader, key = lookup.reader, session.key
    rows = reader.rows(key, session.last - READ_THOUGHTS + 1, session.last, _READ_CHARACTERS)
    texts = [words.heading(session.name, session.about.title), *(it.thought.text for it in rows)]
    return is_in(subject, [*texts, *(mention.path for mention in reader.mentions(key))])


def is_in(subject: set[str], texts: list[str]) -> bool:
    shared = subject.intersection(words.document(" ".join(texts)).split())
    return len(shared) >= _LEAST_SHARED * len(subject)
