"""A black-box conformance harness for stdio MCP servers.

It shares no code with any server, so that one misreading of the specification cannot hide on both
sides. `survey` learns what the server speaks, `runner` applies `checks`, and `reports` prints.
"""

__version__ = "2.0.0"
