"""Small pieces of prose that tools and views share."""

import msgspec

SNIPPET_LENGTH = 120


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def one_line(text: str, limit: int) -> str:
    return clip(" ".join(text.split(maxsplit=limit)[:limit]), limit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def quoted(name: str) -> str:
    """As a JSON string, which is how a model must send it back."""
    return msgspec.json.encode(name).decode()
