"""A sound server on the official Python SDK, whose prompt checks its argument."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("reviews")


@server.prompt()
def review(language: str) -> str:
    if language not in ("python", "rust"):
        raise ValueError(f"unknown language: {language}")
    return f"Review this {language} code."


if __name__ == "__main__":
    server.run()
