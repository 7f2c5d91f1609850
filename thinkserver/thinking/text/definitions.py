"""Find a function's lines in any language, by its first line's form and by indentation."""

import re
from collections.abc import Iterator

_LONGEST_HEAD = 300
_HEADS = (
    r"\b(?:def|function\*?|func|fn|fun|sub|class) +(?:\([^()]*\) *|\w+\.)?NAME(?!\w)",
    r"\bNAME *[=:] *(?:async *)?(?:function\b|lambda\b|.*=>)",
    r"^(?:\w[\w:<>,*& ]*[ *&:])?NAME *\([^;]*$",  # as in C, at the margin
    r"^\s+(?!if |while |for |else |return )(?:[\w<>\[\],?]+ )*NAME *\([^;]*\{$",  # a method
)
_OF_THE_BODY = r"[{)#]|\w+:$"
"""Lines that may stand no deeper than the head: brackets, directives and labels."""


def lines_of(name: str, text: str) -> Iterator[str]:
    """Those of each definition of that name, with its head."""
    head, depth = re.compile("|".join(_HEADS).replace("NAME", re.escape(name))), None
    for line in text.split("\n"):
        own = line.lstrip()
        indent = len(line) - len(own)
        if depth is not None and (not own or indent > depth or re.match(_OF_THE_BODY, own)):
            yield line
        elif name in line and head.search(line[:_LONGEST_HEAD].rstrip()):
            depth = indent
            yield line
        else:
            depth = None
