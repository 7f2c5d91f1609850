"""The viewer's addresses. All that a page shows follows from its own, so it can be bookmarked.

Names travel in the query, since a browser would rewrite a path that held `..` or a slash.
"""

from typing import Annotated, Literal, get_args
from urllib.parse import urlencode

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import State
from thinkserver.thinking.text.wording import one_line

HOME, SESSION, RECORD, PROJECTS = "/", "/session", "/session.md", "/projects"
MOST_HITS = 1000

_LONGEST = 4096
_Text = Annotated[str, Meta(max_length=_LONGEST, pattern=r"^[^\x00]*$")]
_EXPECTED = {
    "state": f"a state. The states are: {', '.join(get_args(State))}",
    "source": "a source. The only one is: commits",
    "before": "a place in the list",
    "most": f"a number of results from 1 to {MOST_HITS:,}",
}


class Query(msgspec.Struct, frozen=True, omit_defaults=True):
    project: _Text | None = None
    """Every link has it, so that it means the same wherever the viewer is started."""
    id: _Text | None = None
    q: _Text | None = None
    state: State | None = None
    file: _Text | None = None
    source: Literal["commits"] | None = None
    before: Annotated[int, Meta(ge=-(2**62), le=2**62)] | None = None
    """The recency of the previous page's last session."""
    most: Annotated[int, Meta(ge=1, le=MOST_HITS)] | None = None
    """How many of a search's hits are shown."""

    @classmethod
    def read(cls, parameters: dict[str, str]) -> tuple["Query", InvalidInputError | None]:
        """As much of it as can be read, and what is wrong with the rest."""
        query, problem = cls(), None
        for name, value in parameters.items():
            if name in cls.__struct_fields__ and value.strip():
                field = {name: value.lower() if name in _EXPECTED else value}
                try:
                    query = msgspec.convert(query.parameters() | field, cls, strict=False)
                except msgspec.ValidationError:
                    expected = _EXPECTED.get(name, f"plain text of up to {_LONGEST:,} characters")
                    problem = InvalidInputError(f"“{one_line(value, 40)}” is not {expected}.")
        return query, problem

    def parameters(self) -> dict[str, str]:
        return {name: str(value) for name, value in msgspec.to_builtins(self).items()}

    def address(self, path: str = HOME, **changes: object) -> str:
        """Relative, so that it stays under the viewer's root."""
        query = urlencode(replace(self, **changes).parameters(), safe="/")
        return f".{path}?{query}" if query else f".{path}"

    def fresh(self, path: str = HOME, **fields: object) -> str:
        """Another page of the same project."""
        return Query(self.project).address(path, **fields)

    def first_page(self) -> "Query":
        """The list with the same words and filters."""
        return replace(self, id=None, before=None, most=None)
