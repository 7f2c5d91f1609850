"""How much of what a decision wrote the work tree still has."""

import os

from msgspec.structs import replace

from thinkserver.thinking.model.session import Decision, Session, Surviving
from thinkserver.thinking.projects import source
from thinkserver.thinking.projects.file_history import histories_of
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.text import fingerprints


def in_full(lookup: Lookup, session: Session) -> Decision:
    """With all that its line says."""
    return replace(lookup.decision(session, whole=True), lines=surviving(lookup, session))


def surviving(lookup: Lookup, session: Session) -> Surviving | None:
    """None if it wrote no lines, or if the disk cannot tell. A moved file is followed."""
    folder = lookup.scope.project.folder
    written = {path: lines for path, lines in lookup.reader.lines(session.key).items() if lines}
    if not (folder and written):
        return None
    absent = [path for path in written if not os.path.lexists(folder / path)]
    histories = {it.path: it for it in histories_of(session, absent, folder)}
    standing, total = 0, 0
    for path, lines in written.items():
        since = histories.get(path)
        place = (since and since.moved_to) or path
        text = "" if since and since.gone else source.read(folder, place)
        if text is not None:
            standing += len(lines & fingerprints.of_text(text))
            total += len(lines)
    is_sure = standing or total == sum(map(len, written.values()))
    return Surviving(standing, total) if is_sure else None
