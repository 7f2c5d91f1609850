"""Bytes to frames to JSON-RPC messages, and back. No I/O and no MCP."""
