"""An MCP server where an agent thinks step by step, and gets its reasoning back later.

`__all__` is the whole public API. Each name loads on first use, so that importing this package,
as the command does, costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from thinkserver.version import __version__ as __version__

_MODULES = {
    "api.handlers": ("CallNext", "Request"),
    "api.reading": (
        "JournalReader",
        "RecalledDecision",
        "RecordedThought",
        "SearchHit",
        "SessionSummary",
        "SessionTranscript",
        "open_journal",
    ),
    "api.server": ("Server", "create_server"),
    "api.serving": ("asgi_app", "serve_stdio", "serve_stream"),
    "api.thinking_store": ("ThinkingStore",),
    "protocol.asking": ("Elicit", "ListRoots", "Sample"),
    "protocol.call": ("ToolError",),
    "protocol.client": ("Identity",),
    "protocol.content": ("Audio", "EmbeddedResource", "Image", "PromptMessage", "ResourceLink"),
    "protocol.context": ("Context",),
    "thinking.model.errors": ("StoreError",),
    "thinking.text.guard": ("sanitize_record", "sanitize_text", "scan_record", "scan_text"),
    "toolsets.planning": ("Cleared", "History", "StepResult", "ThoughtRecord"),
    "transports.in_process": ("Connection",),
}

if TYPE_CHECKING:
    from thinkserver.api.handlers import CallNext as CallNext
    from thinkserver.api.handlers import Request as Request
    from thinkserver.api.reading import JournalReader as JournalReader
    from thinkserver.api.reading import RecalledDecision as RecalledDecision
    from thinkserver.api.reading import RecordedThought as RecordedThought
    from thinkserver.api.reading import SearchHit as SearchHit
    from thinkserver.api.reading import SessionSummary as SessionSummary
    from thinkserver.api.reading import SessionTranscript as SessionTranscript
    from thinkserver.api.reading import open_journal as open_journal
    from thinkserver.api.server import Server as Server
    from thinkserver.api.server import create_server as create_server
    from thinkserver.api.serving import asgi_app as asgi_app
    from thinkserver.api.serving import serve_stdio as serve_stdio
    from thinkserver.api.serving import serve_stream as serve_stream
    from thinkserver.api.thinking_store import ThinkingStore as ThinkingStore
    from thinkserver.protocol.asking import Elicit as Elicit
    from thinkserver.protocol.asking import ListRoots as ListRoots
    from thinkserver.protocol.asking import Sample as Sample
    from thinkserver.protocol.call import ToolError as ToolError
    from thinkserver.protocol.client import Identity as Identity
    from thinkserver.protocol.content import Audio as Audio
    from thinkserver.protocol.content import EmbeddedResource as EmbeddedResource
    from thinkserver.protocol.content import Image as Image
    from thinkserver.protocol.content import PromptMessage as PromptMessage
    from thinkserver.protocol.content import ResourceLink as ResourceLink
    from thinkserver.protocol.context import Context as Context
    from thinkserver.thinking.model.errors import StoreError as StoreError
    from thinkserver.thinking.text.guard import sanitize_record as sanitize_record
    from thinkserver.thinking.text.guard import sanitize_text as sanitize_text
    from thinkserver.thinking.text.guard import scan_record as scan_record
    from thinkserver.thinking.text.guard import scan_text as scan_text
    from thinkserver.toolsets.planning import Cleared as Cleared
    from thinkserver.toolsets.planning import History as History
    from thinkserver.toolsets.planning import StepResult as StepResult
    from thinkserver.toolsets.planning import ThoughtRecord as ThoughtRecord
    from thinkserver.transports.in_process import Connection as Connection
else:
    __all__ = sorted(["__version__", *(name for names in _MODULES.values() for name in names)])

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
