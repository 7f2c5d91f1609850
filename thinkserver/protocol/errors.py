"""The errors that a handler raises on purpose."""


class ToolError(Exception):
    """Raise it in a tool to answer with `isError`. The model reads the message.

    For any other request it becomes a JSON-RPC error with that message.
    """


class RefusedError(ToolError):
    """The cause lies with the request, so as a JSON-RPC error it is no internal one."""
