"""The Model Context Protocol as functions of messages. No I/O and no event loop."""
