"""Replace a file whole or not at all."""

import os
import shutil
import tempfile
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, keep_mode: bool = False) -> None:
    """The file is for its owner only, unless it is to keep the mode of the one it replaces."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".thinkserver-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if keep_mode and path.exists():
            shutil.copymode(path, draft)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
