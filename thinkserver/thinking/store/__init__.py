"""The store. All SQL is in this package, and `Store` is the only way in."""

from thinkserver.thinking.store.appending import Appended
from thinkserver.thinking.store.store import FILE_NAME, Store

__all__ = ["FILE_NAME", "Appended", "Store"]
