"""Small pieces of prose that tools and views share."""

import msgspec

SNIPPET_LENGTH = 120
_LONGEST_WORD = 60
_UNICODE_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_PLAIN_PUNCTUATION = str.maketrans(dict.fromkeys(" -_./@~+", "a"))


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
    return msgspec.json.encode(name).decode().translate(_UNICODE_LINE_BREAKS)


def label(name: str, limit: int) -> str:
    """A name inside one of our lines: in quotes, unless none of it could pass for punctuation."""
    short = one_line(name, limit)
    return short if short.translate(_PLAIN_PUNCTUATION).isalnum() else quoted(short)
