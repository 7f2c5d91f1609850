"""Turn texts and queries into terms, alike for every script and every engine.

A change to what `document` gives needs a new `VERSION`, so that indexes are built again.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise

import msgspec

from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.text.stemming import stem

VERSION = 2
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
# Unicode sorts a run of marks in quadratic time, and no script has more than 30 in a row.
_EXCESS_MARKS = r"([^\w ]{30})[^\w ]+"

# Names that would be other words without their signs are read as people spell them out. Each is
# given as a literal that is quick to look for, its pattern, and what takes the place of the signs.
_SIGNS = (
    ("++", r"\+\+(?<=\b[Cc]\+\+)", "pp "),
    ("++", r"\+\+(?<=\b[A-Za-z]\+\+)", "plusplus "),
    ("#", r"#(?<=\b[A-Za-z]#)(?![A-Za-z])", "sharp "),
    (".N", r"\.(?:NET|(?<!\w\.)Net)(?![A-Za-z])", " dotnet "),
    (".n", r"\.(?:(?<!\w\.)|(?<=\basp\.)|(?<=\bvb\.))net(?![A-Za-z])", " dotnet "),
)

# They say nothing of a topic.
_EMPTY = (
    "a about am an and are as at be been being by can d did do does doing don for from had has have"
    " having he her his how i if in is it its ll m me my of on or our please re s she should that"
    " the their them there these they this those to us ve was we were what when where which who why"
    " will with would you your"
)
# They say nothing in a prompt, but in a search they tell "no cache" from "only one cache".
_SLIGHT = (
    "after again all also any because before both but could each further going here into just let"
    " like may might more most much must need needs no nor not now one only other over own same see"
    " since so some still such than then think through too under until use used using very want"
    " wants way whether while without yet"
)
_SLIGHT_WORDS = frozenset(_SLIGHT.split())
FUNCTION_WORDS = _SLIGHT_WORDS.union(_EMPTY.split())
_QUERY_PIECE_WEIGHT = _SLIGHT_WEIGHT = 0.5


class Query(msgspec.Struct, frozen=True):
    weights: dict[str, float]
    """By term. The pieces of an identifier, and slight words, count for less."""
    pairs: list[tuple[str, str]]
    """Terms that stand next to each other."""


def document(text: str) -> str:
    """The terms of a text, with a space between each two."""
    if not (read := list(map(_read, split(text)))):
        return ""
    terms, pieces = zip(*read, strict=True)
    parts = " ".join(filter(None, pieces))
    return " ".join(terms) + (f" {PARTS_FOLLOW} {parts}" if parts else "")


def searchable_text(thought: Thought) -> str:
    text = thought.original.thought if thought.original else thought.text
    return " ".join([text, thought.side_branch or "", *thought.tags])


def heading(name: str, title: str | None) -> str:
    """What a session is found by besides its thoughts. Generated names all begin alike."""
    return f"{name.removeprefix('s-')} {title or ''}"


def query(text: str) -> Query:
    words = split(text)
    telling = [word for word in words if word.lower() not in FUNCTION_WORDS] or words
    pieces = [piece for word in telling if word.isascii() for piece in _read(word)[1].split()]
    slight = _own_terms(word for word in words if word.lower() in _SLIGHT_WORDS)
    weights = dict.fromkeys(slight, _SLIGHT_WEIGHT) | dict.fromkeys(pieces, _QUERY_PIECE_WEIGHT)
    weights |= dict.fromkeys(_own_terms(telling), 1.0)
    pairs = [pair for pair in pairwise(_own_terms(words)) if weights.keys() & pair]
    return Query(weights, list(dict.fromkeys(pairs)))


def _own_terms(words: Iterable[str]) -> list[str]:
    return [term for word in words for term in _read(word)[0].split()]


def split(text: str) -> list[str]:
    """The words, without optional marks but still in their case."""
    if text.isascii():
        words = _signs_spelt_out(text).encode().translate(_ASCII_WORDS).decode().split()
    else:
        bare = _signs_spelt_out(text.translate(_DECOMPOSED)).translate(_ONLY_WORDS)
        words = unicodedata.normalize("NFC", re.sub(_EXCESS_MARKS, r"\1", bare)).split()
    if max(map(len, words), default=0) > _LONGEST_WORD:  # such as Base64
        return [
            word[at : at + _LONGEST_WORD]
            for word in words
            for at in range(0, len(word), _LONGEST_WORD)
        ]
    return words


def count(text: str) -> int:
    """A script without spaces has about two characters to a word."""
    unspaced = 0 if text.isascii() else text.translate(_SPACING).count("u")
    return sum(len(word) > 1 or word.isalpha() for word in text.split()) + unspaced // 2


def is_unspaced(term: str) -> bool:
    return _within(term[0], _UNSPACED)


def _signs_spelt_out(text: str) -> str:
    for literal, pattern, spelling in _SIGNS:
        if literal in text:
            text = re.sub(pattern, spelling, text, flags=re.ASCII)
    return text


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


_DECOMPOSED = _Translation(
    lambda it: "".join(map(_without_optional_mark, unicodedata.normalize("NFKD", it)))
)
_ONLY_WORDS = _Translation(lambda it: it if unicodedata.category(it)[0] in "LMN" else " ")
_SPACING = _Translation(lambda it: "u" if _within(it, _UNSPACED) else "s")
"""`u` for a character of an unspaced script, and `s` for any other."""
