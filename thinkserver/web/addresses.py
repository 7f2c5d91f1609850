"""The viewer's addresses. All that a page shows follows from its own, so it can be bookmarked.

Names travel in the query, since a browser would rewrite a path that held `..` or a slash.
"""

from typing import Annotated, Literal, get_args
from urllib.parse import urlencode

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import ORIGINS, State
from thinkserver.thinking.text.wording import one_line

HOME, SESSION, RECORD, PROJECTS = "/", "/session", "/session.md", "/projects"
Source = Literal["thoughts", "conversations", "commits", "records"]
SOURCES = dict(zip(get_args(Source), ORIGINS, strict=True))

_LONGEST = 4096
_Text = Annotated[str, Meta(max_length=_LONGEST, pattern=r"^[^\x00]*$")]
_EXPECTED = {
    "state": f"a state. The states are: {', '.join(get_args(State))}",
    "source": f"a source. The sources are: {', '.join(SOURCES)}",
    "before": "a place in the list",
}


class Query(msgspec.Struct, frozen=True, omit_defaults=True):
    project: _Text | None = None
    """Every link has it, so that it means the same wherever the viewer is started."""
    id: _Text | None = None
    q: _Text | None = None
    state: State | None = None
    file: _Text | None = None
    source: Source | None = None
    before: Annotated[int, Meta(ge=-(2**62), le=2**62)] | None = None
    """Where the previous page ended: at a recency, or in a search at a rank."""

    def with_parameter(self, name: str, value: str) -> "Query":
        """One that is empty, or none of ours, changes nothing."""
        field = {name: value.lower() if name in _EXPECTED else value} if value.strip() else {}
        try:
            return msgspec.convert(self.parameters() | field, Query, strict=False)
        except msgspec.ValidationError:
            expected = _EXPECTED.get(name, f"plain text of up to {_LONGEST:,} characters")
            raise InvalidInputError(f"“{one_line(value, 40)}” is not {expected}.") from None

    def parameters(self) -> dict[str, str]:
        return {name: str(value) for name, value in msgspec.to_builtins(self).items()}

    def address(self, path: str = HOME, **changes: object) -> str:
        """Relative, so that it stays under the viewer's root."""
        query = urlencode(replace(self, **changes).parameters(), safe="/")
        return f".{path}?{query}" if query else f".{path}"

    def fresh(self, path: str = HOME, **fields: object) -> str:
        """Another page of the same project."""
        return Query(self.project).address(path, **fields)
