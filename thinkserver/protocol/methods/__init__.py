"""One coroutine for each MCP method, from the catalog and a `Call` to its result."""
