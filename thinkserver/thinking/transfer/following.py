"""Keep the decisions that a repository itself holds in step with it: its commits and its records.

The repository stays the truth. Each such decision has a lasting `source`, and a session for each
version of it. What a rebase or an edit changes or removes goes to the trash, and comes back with
its branch. A new version takes over what people said of the old one. What was erased stays out.

Catching up begins with a look at a stamp, which is all that it costs while nothing has changed.
It works in portions, and what it has no time for is left to the next call.
"""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.session import COMMITS, Session
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recording.writing import Edit

if TYPE_CHECKING:
    from thinkserver.thinking.transfer.sourced import Changes


class Followed(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the person asked for. This is stored as JSON."""

    since: str | None = None
    """For commits: a date, or the commit after which to begin."""
    folders: tuple[str, ...] = ()
    finds_folders: bool = False
    stamp: str = ""
    """What the source looked like when it was last caught up with."""


class Follower(msgspec.Struct):
    look: Callable[[], AbstractContextManager[Lookup]]
    edit: Callable[[], AbstractContextManager[Edit]]
    folder: Path
    place: str
    """Empty, but on a shared store, where each clone follows its own branch, the project."""

    def catch_up(self, states: dict[str, str], seconds: float) -> None:
        ends_at = time.monotonic() + seconds
        for kind, state in states.items():
            for _ in self._steps(kind, msgspec.json.decode(state, type=Followed), ends_at):
                pass

    def follow(self, kind: str, wanted: Followed) -> Iterator["Changes"]:
        """All of it, anew. Folders that were followed before stay so."""
        with self.look() as lookup:
            state = lookup.reader.followed(lookup.repository, self.place).get(kind)
        before = msgspec.json.decode(state or "{}", type=Followed)
        folders = tuple(dict.fromkeys((*before.folders, *wanted.folders)))
        wanted = Followed(wanted.since, folders, wanted.finds_folders or before.finds_folders)
        return self._steps(kind, wanted, math.inf)

    def stop(self, kind: str) -> list[Session]:
        """Returns its sessions, for the caller to erase."""
        with self.edit() as edit:
            for repository in edit.repository:
                edit.writer.save_followed(repository, self.place, kind, None)
            return edit.sessions(source=kind, trashed=None, project=self.place or None)

    def _steps(self, kind: str, followed: Followed, ends_at: float) -> Iterator["Changes"]:
        paths = [] if kind == COMMITS else self._records(followed)
        stamp = checkout.head(self.folder).commit if kind == COMMITS else self._stamp_of(paths)
        if stamp is None or stamp == followed.stamp:
            return
        from thinkserver.thinking.transfer import from_commits, from_records, sourced

        if kind == COMMITS:
            portions = from_commits.changes(
                self.folder, followed.since, followed.stamp, stamp, self.look
            )
        else:
            portions = from_records.changes(self.folder, paths)
        for changes in portions:
            with self.edit() as edit:
                sourced.apply(edit, kind, changes, self.place or None)
                if changes.is_last or not followed.stamp:
                    state = replace(followed, stamp=stamp if changes.is_last else "")
                    edit.writer.save_followed(edit.own_repository, self.place, kind, _json(state))
            yield changes
            if time.monotonic() > ends_at:
                return

    def _records(self, followed: Followed) -> list[str]:
        from thinkserver.thinking.transfer import records

        found = records.find_folders(self.folder) if followed.finds_folders else []
        folders = (it for it in {*followed.folders, *found} if os.path.lexists(self.folder / it))
        return sorted({path for it in folders for path in records.files_in(self.folder, it)})

    def _stamp_of(self, paths: list[str]) -> str:
        facts = []
        for path in paths:
            with suppress(OSError):
                status = (self.folder / path).stat()
                facts.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        return f"{len(facts)}:{crc32(repr(facts).encode()):08x}"


def folder_of(project: Project) -> Path:
    if project.folder is None:
        raise InvalidInputError("This project is only a name, and so has nothing to follow.")
    return project.folder


def _json(followed: Followed) -> str:
    return msgspec.json.encode(followed).decode()
