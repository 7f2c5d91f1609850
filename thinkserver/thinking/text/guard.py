"""Spot and redact text that reads like a prompt injection.

These are five patterns, not a defence: they miss rewordings and they hit honest text.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec

Record = TypeVar("Record", bound=Mapping[str, Any] | msgspec.Struct)

MARKER = "[redacted: possible prompt-injection text]"

# The patterns are defined in JavaScript's terms, where \b is ASCII and \s is not.
_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
# A run of spaces is taken whole. Giving some back can find nothing new, and costs much time.
_GAP = f"[{_SPACES}]+(?![{_SPACES}])"
_PATTERNS = {
    name: re.compile(rf"\b{pattern.replace(' ', _GAP)}\b", re.IGNORECASE | re.ASCII)
    for name, pattern in {
        "ignore-instructions": (
            "ignore (?:all )?(?:previous|prior|above|system|developer) instructions?"
        ),
        "override-role": "(?:system|developer) (?:prompt|message|instruction)s?",
        "secret-exfiltration": (
            "(?:reveal|print|dump|exfiltrate|leak|show) (?:the )?"
            "(?:secrets?|tokens?|api(?: )?key|password|credentials?)"
        ),
        "tool-coercion": r"(?:call|use|run|execute) [^\n]{0,80}\b(?:tool|bash|shell|curl|wget)",
        "hidden-instruction": "do not (?:tell|mention|disclose|reveal)",
    }.items()
}

# Where a record holds prose, in the order that warnings are listed.
_TEXT_FIELDS = ("thought", "remaining_steps", "available_tools", "recommended_tools")
_NESTED_TEXT_FIELDS = ("name", "description", "tool_name", "rationale", "alternatives")


class SecurityWarning(msgspec.Struct, frozen=True):
    field: str
    pattern: str


def scan_text(field: str, text: str | None) -> list[SecurityWarning]:
    """One warning for each pattern that `text` matches, labelled with `field`."""
    return [SecurityWarning(field, name) for name, it in _PATTERNS.items() if it.search(text or "")]


def sanitize_text(text: str) -> str:
    """`text` with every match replaced by a marker."""
    for pattern in _PATTERNS.values():
        text = pattern.sub(MARKER, text)
    return text


def scan_record(record: Mapping[str, Any] | msgspec.Struct) -> list[SecurityWarning]:
    """Scan a planning record's thought, remaining steps, tools and recommendations."""
    warnings: list[SecurityWarning] = []

    def scan(path: str, text: str) -> str:
        warnings.extend(scan_text(path, text))
        return text

    _map_texts(record, scan)
    return warnings


def sanitize_record(record: Record) -> Record:
    """A copy of `record` in which those fields are redacted."""
    redacted: Record = _map_texts(record, lambda _, text: sanitize_text(text))
    return redacted


def _map_texts(value: Any, change: Callable[[str, str], str], path: str = "") -> Any:
    if isinstance(value, str):
        return change(path, value)
    if isinstance(value, list | tuple):
        return [_map_texts(item, change, f"{path}.{index}") for index, item in enumerate(value)]
    if not isinstance(value, Mapping | msgspec.Struct):
        return value
    fields = dict(value) if isinstance(value, Mapping) else msgspec.structs.asdict(value)
    for name in _NESTED_TEXT_FIELDS if path else _TEXT_FIELDS:
        if name in fields:
            fields[name] = _map_texts(fields[name], change, f"{path}.{name}".lstrip("."))
    return fields if isinstance(value, Mapping) else type(value)(**fields)
