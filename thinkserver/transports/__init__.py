"""The only code that moves protocol bytes: standard streams, asyncio streams and HTTP."""
