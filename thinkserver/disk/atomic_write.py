"""Replace a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """The file is for its owner only."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_beside(path, content) as draft:
        draft.replace(path)


@contextmanager
def draft_beside(path: Path, content: bytes) -> Iterator[Path]:
    """A synced file that may take the place of `path`. It is deleted if it does not."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".thinkserver-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        yield Path(draft)
    finally:
        Path(draft).unlink(missing_ok=True)
