"""Keep an answer of git's for as long as the files that it rests on are unchanged."""

from pathlib import Path


class Stamps:
    """Watch a file before asking, or a change in between would go unnoticed."""

    def __init__(self, *files: Path) -> None:
        self._stamps = {file: _stamp(file) for file in files}

    def watch(self, file: Path) -> None:
        self._stamps.setdefault(file, _stamp(file))

    def are_unchanged(self) -> bool:
        return all(_stamp(file) == stamp for file, stamp in self._stamps.items())


def _stamp(file: Path) -> object:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
