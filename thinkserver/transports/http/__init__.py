"""Streamable HTTP for both eras, as a plain ASGI application."""
