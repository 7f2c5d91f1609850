"""An MCP App: a host that can show pages draws the graph of the session that was resumed.

The page is an empty frame that a host may cache. Each result carries its drawing in `_meta`,
which reaches the frame and never the model.
"""

from thinkserver.protocol.catalog import Catalog, Handler, Resource
from thinkserver.protocol.content import JsonObject, WithMeta
from thinkserver.thinking.model.session import Transcript

EXTENSION = "io.modelcontextprotocol/ui"
URI = "ui://thinkserver/graph"
TOOL_META: dict[str, JsonObject] = {EXTENSION: {"ui": {"resourceUri": URI}}}


def install(catalog: Catalog) -> None:
    catalog.extensions[EXTENSION] = {}
    catalog.add(
        Resource(
            URI,
            "graph",
            "A session's steps, branches and revisions as a graph",
            Handler(lambda *_: _frame()),
            "text/html;profile=mcp-app",
            meta={"ui": {"prefersBorder": True}},
            extension=EXTENSION,
        )
    )


def with_graph(text: str, transcript: Transcript) -> WithMeta:
    from thinkserver.views import html

    return WithMeta(text, {"thinkserver/graph": html.drawing(transcript)})


def _frame() -> str:
    from thinkserver.views import html

    return html.frame()
