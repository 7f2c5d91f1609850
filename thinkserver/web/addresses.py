"""The viewer's addresses. All that a page shows follows from its own, so it can be bookmarked.

Names travel in the query, since a browser would rewrite a path that held `..` or a slash.
"""

from typing import Annotated
from urllib.parse import urlencode

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from thinkserver.thinking.model.session import State

HOME, SESSION, RECORD = "/", "/session", "/session.md"


class Query(msgspec.Struct, frozen=True, omit_defaults=True):
    project: str | None = None
    """None is the one that the viewer was started in."""
    id: str | None = None
    q: Annotated[str, Meta(max_length=4096)] | None = None
    state: State | None = None
    file: str | None = None
    before: Annotated[int, Meta(ge=-(2**62), le=2**62)] | None = None
    """The recency of the previous page's last session."""

    @classmethod
    def read(cls, parameters: dict[str, str]) -> "Query":
        """Raises `msgspec.ValidationError`."""
        filled = {name: value for name, value in parameters.items() if value.strip()}
        return msgspec.convert(filled, cls, strict=False)

    def parameters(self) -> dict[str, str]:
        return {name: str(value) for name, value in msgspec.to_builtins(self).items()}

    def address(self, path: str = HOME, **changes: object) -> str:
        """Relative, so that it stays under the viewer's root."""
        query = urlencode(replace(self, **changes).parameters(), safe="/")
        return f".{path}?{query}" if query else f".{path}"

    def fresh(self, path: str = HOME, **fields: object) -> str:
        """Another page of the same project."""
        return Query(self.project).address(path, **fields)
