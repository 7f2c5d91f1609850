"""An MCP server where an agent thinks step by step, and gets its reasoning back later.

`__all__` is the whole public API. Each name loads on first use, so that importing this package,
as the command does, costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from thinkserver.version import __version__

__all__ = [
    "Audio",
    "CallNext",
    "Cleared",
    "Connection",
    "Context",
    "Elicit",
    "EmbeddedResource",
    "History",
    "Identity",
    "Image",
    "JournalReader",
    "ListRoots",
    "PromptMessage",
    "RecalledDecision",
    "RecordedThought",
    "Request",
    "ResourceLink",
    "Sample",
    "SearchHit",
    "Server",
    "SessionSummary",
    "SessionTranscript",
    "StepResult",
    "StoreError",
    "ThinkingStore",
    "ThoughtRecord",
    "ToolError",
    "__version__",
    "asgi_app",
    "create_server",
    "open_journal",
    "sanitize_record",
    "sanitize_text",
    "scan_record",
    "scan_text",
    "serve_stdio",
    "serve_stream",
]

_MODULES = {
    "api.middleware": ("CallNext", "Request"),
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
    "protocol.errors": ("ToolError",),
    "protocol.content": ("Audio", "EmbeddedResource", "Image", "PromptMessage", "ResourceLink"),
    "protocol.context": ("Context",),
    "protocol.identity": ("Identity",),
    "protocol.questions": ("Elicit", "ListRoots", "Sample"),
    "thinking.model.errors": ("StoreError",),
    "thinking.text.guard": ("sanitize_record", "sanitize_text", "scan_record", "scan_text"),
    "toolsets.planning": ("Cleared", "History", "StepResult", "ThoughtRecord"),
    "transports.in_process": ("Connection",),
}

if TYPE_CHECKING:
    from thinkserver.api.middleware import CallNext, Request
    from thinkserver.api.reading import (
        JournalReader,
        RecalledDecision,
        RecordedThought,
        SearchHit,
        SessionSummary,
        SessionTranscript,
        open_journal,
    )
    from thinkserver.api.server import Server, create_server
    from thinkserver.api.serving import asgi_app, serve_stdio, serve_stream
    from thinkserver.api.thinking_store import ThinkingStore
    from thinkserver.protocol.content import (
        Audio,
        EmbeddedResource,
        Image,
        PromptMessage,
        ResourceLink,
    )
    from thinkserver.protocol.context import Context
    from thinkserver.protocol.errors import ToolError
    from thinkserver.protocol.identity import Identity
    from thinkserver.protocol.questions import Elicit, ListRoots, Sample
    from thinkserver.thinking.model.errors import StoreError
    from thinkserver.thinking.text.guard import (
        sanitize_record,
        sanitize_text,
        scan_record,
        scan_text,
    )
    from thinkserver.toolsets.planning import Cleared, History, StepResult, ThoughtRecord
    from thinkserver.transports.in_process import Connection
else:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
