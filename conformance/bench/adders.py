"""The same two tools on thinkserver and on the official SDK, for the embedding benchmark."""

import argparse
import asyncio

import uvicorn

import thinkserver


def add(a: int, b: int) -> str:
    """Add two numbers."""
    return str(a + b)


async def add_async(a: int, b: int) -> str:
    """Add two numbers."""
    return str(a + b)


def _serve_ours(port: int | None) -> None:
    server = thinkserver.create_server(toolsets=[])
    server.tool(add)
    server.tool(add_async)
    if port is None:
        asyncio.run(thinkserver.serve_stdio(server))
    else:
        uvicorn.run(thinkserver.asgi_app(server), port=port, log_level="warning")


def _serve_official(port: int | None) -> None:
    from mcp.server.mcpserver import MCPServer

    # In its cheapest form: no logging, no event streams and no structured copy of the result.
    server = MCPServer("adders", log_level="WARNING")
    server.tool(structured_output=False)(add)
    server.tool(structured_output=False)(add_async)
    if port is None:
        server.run()
    else:
        uvicorn.run(server.streamable_http_app(json_response=True), port=port, log_level="warning")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["thinkserver", "official"])
    parser.add_argument("--http", type=int, metavar="PORT")
    chosen = parser.parse_args()
    (_serve_ours if chosen.library == "thinkserver" else _serve_official)(chosen.http)
