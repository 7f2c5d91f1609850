"""Find the sessions that spell out a name, whose words the index keeps apart."""

from thinkserver.thinking.model.store import WordIndex
from thinkserver.thinking.text import words

_MOST_PLACES = 100


def holders(index: WordIndex, name: str) -> set[int]:
    """The keys of the newest that have its words next to each other."""
    phrase = words.document(name).partition(f" {words.PARTS_FOLLOW} ")[0]
    places = index.holding(phrase.split(), _MOST_PLACES) if phrase else []
    found = index.documents(places) if places else {}
    return {key for (key, _), document in found.items() if f" {phrase} " in f" {document} "}
