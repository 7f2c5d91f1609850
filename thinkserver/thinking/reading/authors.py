"""The decisions that name a file, wrote in it, or wrote lines that have since moved to it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from thinkserver.thinking.model.session import Fingerprints
from thinkserver.thinking.model.store import Reader
from thinkserver.thinking.projects import source

if TYPE_CHECKING:  # a read of a file with no decision needs none
    from thinkserver.thinking.reading.lookup import Lookup

_NEWEST, _MOST_ON_A_FILE = 32, 500
_MOST_LOOKED_UP = 400
_MOST_FOLLOWED = 4
_LEAST_MOVED = 3
"""Fewer lines that another file has lost may be here by chance."""


def may_have_any(reader: Reader, folder: Path | None, path: str) -> bool:
    """In any repository, since it takes git to tell which this is."""
    if reader.on_file(path, None, 1):
        return True
    return bool(reader.authors(sorted(source.lines_in(folder, path) or ())[:_MOST_LOOKED_UP], None))


def on_file(
    lookup: "Lookup", path: str, there: Fingerprints, asked: Fingerprints
) -> dict[int, Fingerprints]:
    """What each of the newest wrote. `there` are the file's lines, and `asked` those that matter.

    From now on, `lookup` judges them by this file.
    """
    reader, folder = lookup.reader, lookup.scope.project.folder
    if not (folder and there):
        return reader.on_file(path, lookup.repository, _MOST_ON_A_FILE)
    found = _still_on(lookup, path, there)
    lookup.evidence.at_hand[path] = there
    unexplained = (asked if found else asked or there).difference(*found.values())
    looked_up = sorted(unexplained)[:_MOST_LOOKED_UP]
    counts = reader.authors(looked_up, lookup.repository) if looked_up else {}
    for key in sorted(counts, key=counts.__getitem__, reverse=True)[:_MOST_FOLLOWED]:
        for former, written in reader.lines(key).items():
            if former in lookup.evidence.at_hand or not (moved := written & there):
                continue
            if not os.path.lexists(folder / former) and 2 * len(moved) > len(written):
                others = _still_on(lookup, former, there)
            elif (
                len(moved) >= _LEAST_MOVED
                and len(moved - (source.lines_in(folder, former) or frozenset())) >= _LEAST_MOVED
            ):
                others = {key: written}
            else:
                continue
            lookup.evidence.at_hand[former] = there
            found |= {other: lines | found.get(other, lines) for other, lines in others.items()}
    return found


def _still_on(lookup: "Lookup", path: str, there: Fingerprints) -> dict[int, Fingerprints]:
    """A file that many have changed is asked about by its lines, since most of theirs are gone."""
    found = lookup.reader.on_file(path, lookup.repository, _NEWEST)
    if len(found) == _NEWEST:
        found |= lookup.reader.on_file(path, lookup.repository, _MOST_ON_A_FILE, there)
    return found
