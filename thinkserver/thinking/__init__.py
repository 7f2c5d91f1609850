"""Thoughts, sessions and their store. Nothing here knows of MCP."""
