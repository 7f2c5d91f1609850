"""Tools that examine MCP servers from outside. None of this is in the wheel."""
