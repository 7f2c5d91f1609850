"""A secret that outlasts a restart, in a file that only its owner can read."""

import os
import re
import secrets
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path


def kept_secret(path: Path) -> str:
    """Makes one if the file is missing. Raises `OSError`."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for_owner = partial(os.open, mode=0o600)
    with suppress(FileExistsError), open(path, "x", encoding="ascii", opener=for_owner) as new:
        new.write(secrets.token_urlsafe(32))
    with path.open("rb") as file:
        status, secret = os.fstat(file.fileno()), file.read().strip()
    # Windows has no such owners and modes. There the file takes its folder's permissions.
    if sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o077):
        raise OSError(f"{path} is open to another account; delete it to get a new secret")
    if not re.fullmatch(rb"[\w-]{32,}", secret):
        raise OSError(f"{path} holds no secret; delete it to get a new one")
    return secret.decode()
