"""Turn texts and queries into terms, alike for every script and every engine.

A change to what `document` gives needs a new `VERSION`, so that indexes are built again.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import msgspec

from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.text.stemming import stem

VERSION = 1
PARTS_FOLLOW = "_"
"""In a document, this term parts the words in their order from the pieces of its identifiers."""

# Scripts written without spaces: Thai to Khmer, kana, Han and, for its particles, Hangul.
_UNSPACED = (
    *((0xE01, 0xEFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3041, 0x30FF), (0x3400, 0x9FFF)),
    *((0xAC00, 0xD7A3), (0x20000, 0x323AF)),
)
# Marks that writers leave out at will: accents, Hebrew points and Arabic vowels. The marks of
# other scripts are letters in all but name, and stay.
_OPTIONAL_MARKS = ((0x300, 0x36F), (0x591, 0x5C7), (0x610, 0x61A), (0x64B, 0x65F), (0x670, 0x670))
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "\u0640": ""}
_LONGEST_WORD = 128
_ASCII_WORDS = bytes(code if chr(code).isalnum() and code < 128 else 32 for code in range(256))
_PIECES = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+"
_JOINED = r"(?<![^\W_])[^\W_]+(?:[._-][^\W_]+)+"

# They say nothing of a topic.
_FUNCTION_WORDS = (
    "a about an and are as at be by can did do does for from had has have how i if in is it its"
    " of on or our s should that the their there this to was we were what when where which who"
    " why will with would you"
)
_SKIPPED = frozenset(_FUNCTION_WORDS.split())


class Query(msgspec.Struct, frozen=True):
    weights: dict[str, float]
    """By term. The pieces of an identifier count for less than a word."""
    pairs: list[tuple[str, str]]
    """Terms that stand next to each other."""
    compounds: list[list[str]]
    """The terms of each word that is written as one, such as `pg_upgrade`."""


def document(text: str) -> str:
    """The terms of a text, with a space between each two."""
    if not (read := list(map(_read, split(text)))):
        return ""
    terms, pieces = zip(*read, strict=True)
    parts = " ".join(filter(None, pieces))
    return " ".join(terms) + (f" {PARTS_FOLLOW} {parts}" if parts else "")


def searchable_text(thought: Thought) -> str:
    return " ".join([thought.text, thought.side_branch or "", *thought.tags])


def query(text: str, skipped: frozenset[str] = _SKIPPED) -> Query:
    words = split(text)
    telling = [word for word in words if word.lower() not in skipped] or words
    weights = {piece: 0.5 for word in telling if word.isascii() for piece in _read(word)[1].split()}
    weights |= {term: 1.0 for word in telling for term in _read(word)[0].split()}
    in_order = [term for word in words for term in _read(word)[0].split()]
    pairs = [pair for pair in pairwise(in_order) if pair[0] in weights or pair[1] in weights]
    compounds = [document(word).partition(" _")[0].split() for word in re.findall(_JOINED, text)]
    return Query(weights, list(dict.fromkeys(pairs)), compounds)


def split(text: str) -> list[str]:
    """The words, without optional marks but still in their case."""
    if text.isascii():
        words = text.encode().translate(_ASCII_WORDS).decode().split()
    else:
        bare = unicodedata.normalize("NFKD", text).translate(_WITHOUT_OPTIONAL_MARKS)
        words = unicodedata.normalize("NFC", bare).translate(_ONLY_WORDS).split()
    if max(map(len, words), default=0) > _LONGEST_WORD:  # such as Base64
        return [
            word[at : at + _LONGEST_WORD]
            for word in words
            for at in range(0, len(word), _LONGEST_WORD)
        ]
    return words


@lru_cache(maxsize=4096)
def _read(word: str) -> tuple[str, str]:
    """A word's own terms, and those of its pieces."""
    if not word.isascii():
        return _read_any_script(word)
    if word.isalpha() and (word[1:].islower() or word.isupper()):
        return stem(word.lower()), ""
    pieces = re.findall(_PIECES, word)
    telling = [stem(piece.lower()) for piece in pieces if len(piece) > 1 and piece.isalpha()]
    # A hash falls into many pieces that mean nothing.
    is_identifier = len(pieces) > 1 and sum(piece.isdigit() for piece in pieces) < 3
    return stem(word.lower()), " ".join(telling) if is_identifier else ""


def _read_any_script(word: str) -> tuple[str, str]:
    """An unspaced script is found by pairs of characters, and as pieces by single ones."""
    terms: list[str] = []
    pieces: list[str] = []
    for found in re.finditer("u+|s+", word.translate(_SPACING)):
        run = word[found.start() : found.end()]
        if found[0].startswith("u"):
            terms += [first + second for first, second in pairwise(run)] or [run]
            pieces += run if len(run) > 1 else ""
        elif run.isascii():
            own, parts = _read(run)
            terms.append(own)
            pieces += parts.split()
        else:
            terms.append(run.casefold())
    return " ".join(terms), " ".join(pieces)


class _Translation(dict[int, str]):
    """For `str.translate`, worked out for each character when it is first met."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        self[code] = self._rule(chr(code))
        return self[code]


def _within(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= ord(character) <= last for first, last in ranges)


def _without_optional_mark(character: str) -> str:
    kind = unicodedata.category(character)
    is_optional = kind == "Mn" and (_within(character, _OPTIONAL_MARKS) or character > "\ufdff")
    if is_optional or (kind == "Cf" and character != "\u200b"):
        return ""
    return _PLAIN_LETTERS.get(character.lower(), character)


_WITHOUT_OPTIONAL_MARKS = _Translation(_without_optional_mark)
_ONLY_WORDS = _Translation(lambda it: it if unicodedata.category(it)[0] in "LMN" else " ")
_SPACING = _Translation(lambda it: "u" if _within(it, _UNSPACED) else "s")
"""`u` for a character of an unspaced script, and `s` for any other."""
