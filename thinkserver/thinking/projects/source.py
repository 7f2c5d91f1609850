"""Read a file of the work tree, to see which lines it has. Nothing of it is kept or shown."""

import os
import stat
from pathlib import Path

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
        return file.read_bytes().decode("utf-8-sig", "replace").replace("\r\n", "\n")
    except (OSError, ValueError, RuntimeError):  # the last is a loop of links
        return None
