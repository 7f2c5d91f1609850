"""A transaction that has begun, for a `with` statement to end."""

from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from thinkserver.stores.sqlite.database import Connection

T = TypeVar("T")


class Transaction(msgspec.Struct, Generic[T]):
    """Not a generator, whose overhead would show in the cost of each thought."""

    access: T
    db: Connection
    end: Callable[[Connection, BaseException | None], None]

    def __enter__(self) -> T:
        return self.access

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.end(self.db, error)
