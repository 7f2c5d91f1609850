"""Read and write session files, and keep both away from what they must not touch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec

from thinkserver.disk.atomic_write import write_atomically
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.store import FILE_NAME
from thinkserver.thinking.projects.locating import absolute

MAX_IMPORT_BYTES = 10 * 1024 * 1024
EXPORTS_FOLDER = "exports"

_PIECE_BYTES = 1024 * 1024


def display_path(path: Path) -> str:
    """A path for a message, with `~` for the home folder."""
    with suppress(ValueError, RuntimeError):
        if Path.home() != Path.home().parent:
            path = "~" / path.relative_to(Path.home())
    return os.fsencode(path).decode(errors="replace")


def read_at_most(file: IO[bytes], limit: int) -> bytes:
    """A file that says that it is too large is refused unread. A pipe is read as far as `limit`."""
    pieces, size = list[bytes](), 0
    announced = os.fstat(file.fileno()).st_size
    while max(size, announced) <= limit:
        if not (piece := file.read(_PIECE_BYTES)):
            return b"".join(pieces)
        pieces.append(piece)
        size += len(piece)
    raise InvalidInputError(f"The file is larger than the limit of {limit // 2**20:,} MiB")


class SessionFiles:
    def __init__(
        self, storage: Path | None, root: Path | None = None, base: Path | None = None
    ) -> None:
        """No path may leave `root`. Relative ones start there, else at `base`, else here."""
        self._storage = storage and storage.resolve()
        self._root = root and root.resolve()
        self._base = self._root or base

    def read(self, given: str, limit: int = MAX_IMPORT_BYTES) -> tuple[Path, bytes]:
        with _explained("read"):
            path = self._locate(given)
            with path.open("rb") as file:
                return path, read_at_most(file, limit)

    def write(self, given: str, data: bytes, *, overwrite: bool = False) -> tuple[Path, bool]:
        """Returns the file, and whether it was there before.

        Only an earlier export or an empty file is replaced, and nothing hidden is made, unless a
        person chose to `overwrite`.
        """
        with _explained("written"):
            path = self._locate(given)
            existed = path.exists()
            self._protect_neighbours(path, existed=existed)
            if existed and not overwrite and path.stat().st_size and not _is_export(path):
                raise InvalidInputError(
                    "The file exists and is not an export, so it was left as it is;"
                    " give another file_path"
                )
            if not overwrite and self._is_hidden(path) and not (existed and _is_export(path)):
                raise InvalidInputError(
                    "The file is hidden or in a hidden folder, where other programs keep what they"
                    " run; give another file_path"
                )
            write_atomically(path, data)
        return path, existed

    def _locate(self, given: str) -> Path:
        if not given.strip() or "\0" in given:
            raise InvalidInputError("file_path must be the path of a file")
        named = absolute((self._base or Path()) / Path(given.strip()).expanduser())
        path = named.resolve()
        if self._root and not path.is_relative_to(self._root):
            raise InvalidInputError(f"file_path must lie inside {display_path(self._root)}")
        if named.is_symlink():
            raise InvalidInputError("The path is a symbolic link; give the file itself")
        if path.is_dir() or given.endswith(("/", os.sep)):
            raise InvalidInputError("The path is a directory; give a file")
        if path.exists() and not path.is_file():
            raise InvalidInputError("The path is not a regular file")
        if self._is_store_file(path):
            raise InvalidInputError("The path is one of the store's own files")
        return path

    def _is_hidden(self, path: Path) -> bool:
        """The storage folder and a project may themselves be hidden, or lie in what is."""
        own = [it for it in (self._storage, self._base) if it and path.is_relative_to(it)]
        depth = max((len(it.parts) for it in own), default=0)
        return ".git" in path.parts or any(part.startswith(".") for part in path.parts[depth:])

    def _is_store_file(self, path: Path) -> bool:
        """By name for any store's, even one not in use here, and by identity for a hard link."""
        own = self._storage.glob(f"{FILE_NAME}*") if self._storage else []
        linked = path.exists() and any(each.exists() and path.samefile(each) for each in own)
        return linked or f"{path.name.casefold()}-".startswith(f"{FILE_NAME}-")

    def _protect_neighbours(self, path: Path, *, existed: bool) -> None:
        """Other programs keep files in the storage folder."""
        storage = self._storage
        if not storage or not path.is_relative_to(storage):
            return
        inner = path.relative_to(storage)
        reserved = inner.parts[0] in ("sessions", "current_session.json")
        if reserved or (existed and inner.parts[0] != EXPORTS_FOLDER and not _is_export(path)):
            raise InvalidInputError("The path belongs to another program in the storage folder")


class _Export(msgspec.Struct, rename="camel"):
    """What the exports of every release have, and pi's. pi's live files have no `exportedAt`."""

    schema_version: int
    exported_at: str
    thoughts: list[msgspec.Raw]


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        if not file.peek().startswith(b"{"):  # spares reading a large file of another kind
            return False
        try:
            msgspec.json.decode(file.read(), type=_Export)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return False
    return True


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # the second for a symlink loop or an unknown ~user
        cause = getattr(error, "strerror", None) or error
        raise InvalidInputError(f"The file could not be {action}: {cause}") from None
