"""One coroutine for each MCP method, from a `Call` to its result."""
