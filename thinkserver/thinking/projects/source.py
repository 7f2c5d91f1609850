"""Read a file of the work tree, to see which lines it has. Nothing of it is kept or shown."""

import os
import stat
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from thinkserver.thinking.model.session import Fingerprints
from thinkserver.thinking.text import fingerprints
from thinkserver.thinking.text.masking import mask

LARGEST_FILE = 2 * 2**20


def read(folder: Path | None, path: str) -> str | None:
    """None unless it is a regular file, within the limit, and inside `folder` by any link."""
    if folder is None:
        return None
    try:
        file = (folder / path).resolve()
        status = file.stat()
        is_source = stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE
        if not (is_source and file.is_relative_to(os.path.realpath(folder))):
            return None
        text = file.read_bytes().decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return text + _cells(text) if file.suffix == ".ipynb" else text
    except (OSError, ValueError, RuntimeError):  # the last is a loop of links
        return None


def _cells(notebook: str) -> str:
    """An agent writes a notebook's lines as they are, and the file has them as JSON."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        cells = msgspec.json.decode(notebook)["cells"]
        return "".join("\n" + "".join(cell["source"]) for cell in cells)
    return ""


def lines_in(folder: Path | None, path: str) -> Fingerprints | None:
    return _lines_while(stamp(folder / path), folder, path) if folder else None


def digest_of(folder: Path, path: str) -> str | None:
    text = read(folder, path)
    return None if text is None else fingerprints.digest(mask(text))


def stamp(file: Path) -> object:
    """It differs once the file has changed."""
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=32)
def _lines_while(_stamp: object, folder: Path, path: str) -> Fingerprints | None:
    text = read(folder, path)
    return None if text is None else fingerprints.of_text(text)
