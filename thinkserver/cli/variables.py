"""Fill in the variables that a host passed on unexpanded, such as `${HOME}/notes`."""

import re
from collections.abc import Mapping
from pathlib import Path

_VARIABLE = r"\$\{(?:env:)?([^}:]*)(?::-([^}]*)|[^}]*)\}|^\$(\w+)(?=[/\\]|$)|^%(\w+)%"
_HOME = ("HOME", "userHome", "USERPROFILE")


class UnknownVariableError(ValueError):
    pass


def expand(text: str, environment: Mapping[str, str]) -> str:
    """`${NAME}`, `${env:NAME}` and `${NAME:-default}`, and at the start `$NAME` and `%NAME%`."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[3] or found[4] or ""
        if known := environment.get(name) or (str(Path.home()) if name in _HOME else found[2]):
            return known
        raise UnknownVariableError(f"{found[0]} was not filled in by the host, and is not set")

    return re.sub(_VARIABLE, value, text) if "$" in text or "%" in text else text
