"""A line in the log for each call that reaches thoughts: who made it, where, and how it ended."""

from thinkserver.protocol.call import Call
from thinkserver.protocol.catalog import Catalog, Serve
from thinkserver.protocol.content import JsonObject

_REACHING_THOUGHTS = ("tools/call", "resources/list", "resources/read", "completion/complete")


async def log_call(catalog: Catalog, serve: Serve, call: Call) -> JsonObject:
    """Middleware. It logs nothing that the client wrote, and no error, which might quote that."""
    identity, method = call.channel.identity, call.request.method
    if identity is None or method not in _REACHING_THOUGHTS:
        return await serve(call)
    outcome = "error"
    try:
        result = await serve(call)
        outcome = "error" if result.get("isError") else "ok"
        return result
    finally:
        name = str(call.params.get("name"))
        tool = name if name in catalog.tools or name in catalog.unlisted_tools else "unknown"
        catalog.log.info(
            "call",
            user=identity.user,
            project=identity.project,
            tool=tool if method == "tools/call" else method,
            outcome="cancelled" if call.channel.cancelled and outcome != "ok" else outcome,
        )
