"""Prepare texts and queries alike, so that the index's tokenizer finds words in any script."""

import re
import unicodedata

# Scripts written without spaces: Thai, kana, Han and, for its particles, Hangul.
_UNSPACED = "\u0e01-\u0e5b\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(r"\w+(?:[.-]\w+)*")
_ACCENT = re.compile("[\u0300-\u036f]")
_STROKED_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"}
_STROKED = re.compile(f"[{''.join(_STROKED_LETTERS)}]")

# They say nothing of a topic, and ranking every thought that has one is the slow part of a search.
_FUNCTION_WORDS = (
    "a about an and are as at be by can did do does for from had has have how i if in is it its"
    " of on or our s should that the their there this to was we were what when where which who"
    " why will with would you"
)
_SKIPPED = frozenset(_FUNCTION_WORDS.split())


def fold(text: str) -> str:
    """Lower case without accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return unicodedata.normalize("NFC", _STROKED.sub(lambda hit: _STROKED_LETTERS[hit[0]], bare))


def searchable(text: str) -> str:
    """Each character of an unspaced script becomes a word, to be found as part of a phrase."""
    if text.isascii():
        return text
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", fold(text))


def query_terms(query: str) -> list[str]:
    """The words and identifiers of a query, and neighbouring pairs of unspaced characters."""
    folded = fold(query)
    terms: list[str] = _WORD.findall(_UNSPACED_RUN.sub(" ", folded))
    for run in _UNSPACED_RUN.findall(folded):
        terms += [run[index : index + 2] for index in range(max(1, len(run) - 1))]
    distinct = list(dict.fromkeys(terms))
    return [term for term in distinct if term not in _SKIPPED] or distinct
