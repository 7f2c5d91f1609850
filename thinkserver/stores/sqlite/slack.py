"""Wipe the unused bytes inside the file's pages.

`secure_delete` zeroes a row where it lies now. When SQLite moved that row between pages earlier, it
may have left a copy in the old page's unused middle. VACUUM would clear those, but it holds the
write lock while it rewrites everything. The layout is that of sqlite.org/fileformat.html.
"""

import os
import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from sqlite3 import Connection
from typing import BinaryIO

_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By the first byte of a b-tree page."""
_MOST_PAGES = 2**25
"""Any other page starts with a page's number, whose first byte is 0 or 1 below this."""
_PAGES_AT_ONCE = 256


class Pages:
    def __init__(self, path: Path, db: Connection) -> None:
        self._size, self._count, has_pointer_maps = (
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_size", "page_count", "auto_vacuum")
        )
        self.can_be_told_apart = self._count < _MOST_PAGES and not has_pointer_maps
        self._file = _opened(path, path.stat().st_ino)

    def with_remains(self) -> Iterator[int]:
        """Their offsets. This only reads, and so needs no lock."""
        size = self._size
        for start in range(size, self._count * size, _PAGES_AT_ONCE * size):  # the first is schema
            data = self._read(start, _PAGES_AT_ONCE * size)
            for at in range(0, len(data) - size + 1, size):
                if any(_remains(data[at : at + size])):
                    yield start + at

    def wipe(self, offsets: list[int]) -> None:
        """Call it under the write lock, with all of the log copied into the file."""
        for offset in offsets:
            for unused in _remains(self._read(offset, self._size)):
                self._file.seek(offset + unused.start)
                self._file.write(bytes(len(unused)))

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def _read(self, offset: int, length: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(length)


@cache
def _opened(path: Path, _inode: int) -> BinaryIO:
    """Never closed, because that would drop the locks that SQLite holds on the file."""
    return open(os.open(path, os.O_RDWR | getattr(os, "O_BINARY", 0)), "r+b", 0, closefd=False)


def _remains(page: bytes) -> Iterator[range]:
    """The stretches that hold no row, and are not zero."""
    if (header := _HEADER_BYTES.get(page[0])) is None:
        return
    free_block, cells, content = struct.unpack_from(">HHH", page, 1)
    unused = [range(header + 2 * cells, min(content or 65_536, len(page)))]
    while unused[-1].stop <= free_block <= len(page) - 4:  # they lie in order
        following, size = struct.unpack_from(">HH", page, free_block)
        unused.append(range(free_block + 4, min(free_block + max(size, 4), len(page))))
        free_block = following
    yield from (it for it in unused if page.count(0, it.start, it.stop) < len(it))
