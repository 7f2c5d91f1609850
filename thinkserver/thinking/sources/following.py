"""Keep up with the decisions that a repository itself holds: its commits and its records.

Sources only add. Each commit, and each version of a record, is put once and stays, whatever a
checkout does afterwards: `reading.evidence` says where it holds. Only what has been pushed goes
into a shared store.

Each clone notes how far it has read. So catching up costs one look while nothing is new, and what
a call has no time for is left to the next.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import ORIGINS, Origin, Session
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.sources.portions import Asked, Followed, Portion, Progress


class Follower(msgspec.Struct):
    look: Callable[[], AbstractContextManager[Lookup]]
    edit: Callable[[], AbstractContextManager[Edit]]
    folder: Path
    member: str
    """Empty, but on a shared store, where each follows for themselves, the project."""

    def catch_up(self, seconds: float) -> set[Origin]:
        """Returns the origins that are followed."""
        ends_at, followed = time.monotonic() + seconds, self._followed()
        for origin, state in followed.items():
            for _ in self._read(origin, *state, is_in_passing=True):
                if time.monotonic() > ends_at:
                    break
        return set(followed)

    def follow(self, origin: Origin, wanted: Followed) -> Iterator[Portion]:
        """Each step is one transaction. Folders that were followed before stay so."""
        before, _ = self._followed().get(origin, (Followed(), None))
        folders = tuple(dict.fromkeys((*before.folders, *wanted.folders)))
        finds_folders = wanted.finds_folders or before.finds_folders
        wanted = Followed(wanted.since, folders, finds_folders, clock.now())
        with self.edit() as edit:
            _save(edit, self.member, origin, wanted)
        return self._read(origin, wanted, Progress(self._basis(wanted)), is_in_passing=False)

    def stop(self, origin: Origin) -> list[Session] | None:
        """Returns its sessions, for the caller to erase, unless a teammate still follows them."""
        with self.edit() as edit:
            _save(edit, self.member, origin, None)
            if edit.writer.is_followed(edit.repository, origin):
                return None
            for repository in edit.repository:
                edit.writer.forget_aliases(repository, f"{origin}:")
            return edit.sessions(origins=[origin], trashed=None)

    def _followed(self) -> dict[Origin, tuple[Followed, Progress]]:
        with self.look() as lookup:
            asked = lookup.reader.followed(lookup.repository, self.member)
            read = lookup.reader.followed(lookup.repository, lookup.here.clone)
        found = {}
        for origin in (it for it in ORIGINS if it in asked):
            followed = msgspec.json.decode(asked[origin], type=Followed)
            progress = msgspec.json.decode(read.get(f"{origin} progress", "{}"), type=Progress)
            basis = self._basis(followed)
            found[origin] = followed, progress if progress.basis == basis else Progress(basis)
        return found

    def _basis(self, followed: Followed) -> str:
        return f"{followed.asked_at} {checkout.shallow_stamp(self.folder)}"

    def _read(
        self, origin: Origin, followed: Followed, progress: Progress, *, is_in_passing: bool
    ) -> Iterator[Portion]:
        head = checkout.head(self.folder).commit
        if origin == "commit" and not progress.walks and head in (None, *progress.seen):
            return
        from thinkserver.thinking.sources import from_commits, from_records, versions

        asked = Asked(self.folder, followed, progress, bool(self.member), is_in_passing, self.look)
        reader = from_commits if origin == "commit" else from_records
        for portion in reader.portions(asked):
            with self.edit() as edit:
                versions.put_all(edit, portion.found)
                _save(edit, edit.here.clone, f"{origin} progress", progress)
            yield portion


def _save(edit: Edit, place: str, kind: str, state: Followed | Progress | None) -> None:
    own, text = edit.own_repository, msgspec.json.encode(state).decode() if state else None
    for repository in edit.repository:
        edit.writer.save_followed(repository, place, kind, text if repository == own else None)
