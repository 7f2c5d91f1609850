"""Thoughts, sessions and their store. Nothing here knows of MCP."""

DEFAULT_WINDOW = 1000
"""How many of a session's newest thoughts its counts and branch lists cover."""
