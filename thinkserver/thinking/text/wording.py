"""Small pieces of prose that tools and views share."""

import re

import msgspec

SNIPPET_LENGTH = 120
_LONGEST_WORD = 60
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)"
_UNSEEN = (
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200e\u200f\u2060-\u2065"
    r"\u206a-\u206f\u3164\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    r"\ufe00-\ufe0d\U000e0000-\U000e0fff]"
)
_JOINERS = r"\u200c\u200d\ufe0e\ufe0f"
# Emoji and some scripts need one or two of these after a character. More could spell something.
_IDLE_JOINERS = rf"(?<![^\x00-\x7f])[{_JOINERS}]+|([{_JOINERS}]{{2}})[{_JOINERS}]+"
_PLAIN_PUNCTUATION = str.maketrans(dict.fromkeys(" -_./@~+", "a"))


def visible(text: str) -> str:
    """So that a model reads only what a person sees. Controls are spelt out, and the rest go."""
    if not text.isprintable():
        text = re.sub(_CONTROL, lambda it: it[0].encode("unicode_escape").decode(), text)
    return text if text.isascii() else re.sub(_IDLE_JOINERS, r"\1", re.sub(_UNSEEN, "", text))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def clip_at_word(text: str, limit: int) -> str:
    """A text with no space near the cut, as in Chinese, is cut where it must be."""
    if len(text) <= limit:
        return text
    space = text.rfind(" ", max(0, limit - _LONGEST_WORD), limit)
    return (text[:space].rstrip(" ·,;:") if space > 0 else text[: limit - 1]) + "…"


def own_text(text: str, limit: int) -> str:
    """A user's words as one field of our line, in which they cannot start another field."""
    return clip_at_word(" ".join(text.split(maxsplit=limit)[: limit + 1]), limit).replace("·", "-")


def one_line(text: str, limit: int) -> str:
    return clip(" ".join(text.split(maxsplit=limit)[:limit]), limit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def quoted(name: str) -> str:
    """As a JSON string, which is how a model must send it back."""
    characters = msgspec.json.encode(name).decode()
    return "".join(it if it.isprintable() and visible(it) else _escaped(it) for it in characters)


def _escaped(character: str) -> str:
    return "\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")


def label(name: str, limit: int) -> str:
    """A name inside one of our lines: in quotes, unless none of it could pass for punctuation."""
    short = one_line(name, limit)
    is_plain = short.translate(_PLAIN_PUNCTUATION).isalnum() and visible(short) == short
    return short if is_plain else quoted(short)
