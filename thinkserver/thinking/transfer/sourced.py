"""Store what a followed source has gained and lost. `following` has the rules."""

from collections.abc import Callable, Sequence
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import RECORDS, Contents, Session
from thinkserver.thinking.model.store import Reader, Repository, SessionQuery
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.reading.entries import SessionReader, masked_contents
from thinkserver.thinking.recording import edits, removal, standing, writing
from thinkserver.thinking.recording.writing import Edit

_KEPT_IN_THE_TRASH_SECONDS = 30 * 86_400
_COMPARED_SESSIONS = 50


class Found(msgspec.Struct, frozen=True):
    """A decision as the source has it now."""

    source: str
    version: str
    name: str
    contents: Contents
    named: dict[str, bool] = {}
    """Files that its text names, as `mentions.named_in` gives them."""
    replaces: Sequence[str] = ()
    """The hashes of the commits that it reverts, or the paths of the records that it supersedes."""


class Changes(msgspec.Struct, frozen=True):
    """One transaction's worth."""

    found: Sequence[Found]
    done: int
    total: int
    is_gone: Callable[[Session], bool] | None = None
    is_last: bool = True
    passed_over: dict[str, str] = {}
    """Why, by the name of a file or a commit."""


def digest(*facts: object) -> str:
    """As long as a token."""
    return blake2b(msgspec.json.encode(facts), digest_size=10).hexdigest()


def apply(edit: Edit, kind: str, changes: Changes, project: str | None) -> None:
    """With a `project`, only that one's sessions are taken away."""
    stored = [(found, _store(edit, found)) for found in changes.found]
    for found, session in stored:
        for name in found.replaces:
            if session and (old := _called(edit, kind, name)) and old.key != session.key:
                standing.link(edit.writer, old.link_end, session.link_end)
    if changes.is_gone is None:
        return
    long_ago = clock.ago(_KEPT_IN_THE_TRASH_SECONDS)
    for session in edit.sessions(source=kind, trashed=None, project=project):
        if session.trashed_at is None and changes.is_gone(session):
            removal.set_aside(edit, session)
        elif (session.trashed_at or long_ago) < long_ago and not _was_spoken_of(edit, session):
            edit.writer.discard(session.key)


def _store(edit: Edit, found: Found) -> Session | None:
    token = digest(edit.own_repository, found.source, found.version)
    versions = edit.sessions(source=found.source, trashed=None)
    live = next((it for it in versions if not it.trashed_at), None)
    if live and live.token == token:
        return live
    if edit.reader.is_buried(edit.repository, found.source):
        return None
    if not versions and _was_recorded(edit.reader, edit.repository, found.contents):
        return None
    earlier = live or max(versions, key=lambda it: it.trashed_at or "", default=None)
    if live:
        removal.set_aside(edit, live)
    same = next((it for it in versions if it.token == token), None)
    address = edit.free_address(edit.scope.project.name, found.name)
    if same and same is earlier and same.project == address.project:
        edit.writer.restore(same.key, address.name)
        standing.restate(edit.writer, token)
        return same
    contents = masked_contents(found.contents)
    thoughts = [replace(it, id=f"{found.source}:{at}") for at, it in enumerate(contents.thoughts)]
    about = contents.about
    if earlier:
        words = [it for it in earlier.about.retirements if it.author != earlier.name]
        about = replace(about, retirements=(*about.retirements, *words))
        thoughts += _added_thoughts(edit, earlier)
    links = edit.reader.links(earlier.token) if earlier else []
    if same:
        edit.writer.discard(same.key)
    tail = writing.begin(edit, address, about, token=token, source=found.source)
    writing.append(edit, tail, thoughts, found.named | dict.fromkeys(contents.files, True))
    edits.add_lines(edit.writer, tail.key, contents.lines)
    writing.backdate(edit, tail, thoughts[0].timestamp)
    session = edit.session_of(tail)
    for link in links:
        is_older = earlier is not None and link.old.token == earlier.token
        other = edit.with_token((link.new if is_older else link.old).token)
        edit.writer.drop_link(link)
        if other and not (other.source or "").startswith(RECORDS):  # records say it all again
            ends = (session, other) if is_older else (other, session)
            standing.link(edit.writer, *(each.link_end for each in ends))
    if about.retirements:
        standing.restate(edit.writer, token)
    return session


def _called(edit: Edit, kind: str, name: str) -> Session | None:
    """A revert may name a commit by the hash that it had before a rebase."""
    if kind == RECORDS:
        return next(iter(edit.sessions(name=name, source=kind)), None)
    for session in edit.sessions(prefix=name[:7], source=kind, trashed=None):
        if (session.about.commit or "").startswith(name):
            return next(iter(edit.sessions(source=session.source)), None)
    return None


def _was_recorded(reader: Reader, repository: Repository, contents: Contents) -> bool:
    """Whether a person's or an agent's session wrote most of its lines, and so says it already."""
    written: dict[int, int] = {}
    for path, lines in contents.lines.items():
        for key, theirs in reader.on_file(path, repository, _COMPARED_SESSIONS).items():
            written[key] = written.get(key, 0) + len(lines & theirs)
    half = sum(map(len, contents.lines.values())) / 2
    keys = [key for key, count in written.items() if count > half]
    query = SessionQuery(keys=keys, without_source="")
    return bool(keys) and any(it.standing.conclusion for it in reader.sessions(query))


def _added_thoughts(edit: Edit, session: Session) -> list[Thought]:
    """Such as a person's correction of its conclusion."""
    thoughts = (entry.thought for entry in SessionReader(edit.reader, session).entries())
    return [it for it in thoughts if not it.id.startswith(f"{session.source}:")]


def _was_spoken_of(edit: Edit, session: Session) -> bool:
    return bool(session.about.retirements or _added_thoughts(edit, session))
