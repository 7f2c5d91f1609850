"""Tools that examine MCP servers from outside. Only `harness` is distributed, and on its own."""
