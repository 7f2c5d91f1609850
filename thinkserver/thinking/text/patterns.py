"""Patterns that are compiled when first used, since a hook loads many and uses few."""

import re
from typing import cast


class _Deferred:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    def __getattr__(self, name: str) -> object:
        setattr(self, name, found := getattr(re.compile(self._pattern), name))
        return found


def deferred(pattern: str) -> re.Pattern[str]:
    return cast("re.Pattern[str]", _Deferred(pattern))
