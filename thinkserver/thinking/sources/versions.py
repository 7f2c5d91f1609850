"""Put a followed decision, as one more version of whatever it was before.

An amend, a rebase or a move keeps some of a decision's keys, and any one of them finds its source.
A new version takes over what people said of the last, and what they erased stays out.
"""

from collections import Counter

from msgspec.structs import replace

from thinkserver.thinking.model.session import RECORDED, Address, Contents, Link, LinkEnd, Session
from thinkserver.thinking.reading.entries import SessionReader, masked_contents
from thinkserver.thinking.recording import standing, writing
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.sources.portions import Found
from thinkserver.thinking.text.fingerprints import digest

_COMPARED_SESSIONS = 50


def put_all(edit: Edit, portion: list[Found]) -> None:
    edit.writer.tails(Address("", "followed"))  # so that two members do not both put one
    put = [(found, new) for found in portion if (new := _put(edit, found))]
    for found, new in put:
        for old in found.replaces:
            for end in _ends(edit, old):
                if Link(end, new.link_end) not in edit.writer.links(new.token):
                    standing.link(edit.writer, end, new.link_end)


def _put(edit: Edit, found: Found) -> Session | None:
    source = _source(edit, found)
    edit.writer.save_aliases(edit.own_repository, found.keys, source)
    if edit.reader.is_buried(edit.repository, source):
        return None
    versions = edit.sessions(sources=[source], trashed=None)
    token, contents = _token(edit, found), masked_contents(found.contents)
    for same in (it for it in versions if token == it.token or found.identity == it.version):
        return _complete(edit, same, contents)
    if not versions and _was_recorded(edit, contents):
        return None
    thoughts = [replace(it, id=f"{source}:{at}") for at, it in enumerate(contents.thoughts)]
    about = contents.about
    if last := max(versions, key=lambda it: (not it.trashed_at, it.key), default=None):
        words = [it for it in last.about.retirements if it.author != last.name]
        about = replace(about, retirements=(*about.retirements, *words))
        added = (entry.thought for entry in SessionReader(edit.reader, last).entries())
        thoughts += [it for it in added if not it.id.startswith(f"{source}:")]
    address, marks = edit.scope.address(found.name), {"source": source, "version": found.version}
    tail = writing.begin(edit, address, about, token, origin=found.origin, **marks)
    session = writing.put(edit, tail, replace(contents, thoughts=thoughts), found.named)
    writing.backdate(edit, tail, thoughts[0].timestamp)
    if last:
        _link_like(edit, last, session)
    return session


def _source(edit: Edit, found: Found) -> str:
    known = edit.reader.aliases(edit.repository, found.keys)
    for key in filter(known.__contains__, found.keys):
        return known[key]
    for key in found.former_keys:
        is_stored = edit.sessions(sources=[key], trashed=None, limit=1)
        if is_stored or edit.reader.is_buried(edit.repository, key):
            return key
    return found.keys[0]


def _token(edit: Edit, found: Found) -> str:
    return digest(edit.own_repository, found.identity)


def _complete(edit: Edit, session: Session, contents: Contents) -> Session:
    """It is stored already, but perhaps in the trash, or from a clone that lacked its patch."""
    if session.trashed_at:
        edit.writer.restore(session.key, session.name)
        standing.restate(edit.writer, session.token)
    if contents.lines:
        nothing = frozenset[int]()
        for path in edit.reader.lines(session.key):
            edit.writer.save_lines(session.key, path, nothing, nothing)
        if tail := edit.tail(session.address, session.token):
            writing.put(edit, tail, replace(contents, thoughts=[]), {})
    return session


def _link_like(edit: Edit, last: Session, new: Session) -> None:
    for link in edit.reader.links(last.token):
        was_replaced = link.old.token == last.token
        other = edit.with_token((link.new if was_replaced else link.old).token)
        if other and other.origin != "record":  # a record's text says its own links again
            old, later = (new, other) if was_replaced else (other, new)
            standing.link(edit.writer, old.link_end, later.link_end)


def _ends(edit: Edit, old: Found) -> list[LinkEnd]:
    """A revert undoes every version of a commit, even one that is yet to be put."""
    stored = edit.sessions(sources=[_source(edit, old)])
    if old.origin == "commit":
        return [it.link_end for it in stored] or [LinkEnd(old.name, _token(edit, old))]
    return [it.link_end for it in stored if it.token == _token(edit, old)]


def _was_recorded(edit: Edit, contents: Contents) -> bool:
    """Whether a person's or an agent's session wrote most of its lines, and so says it already."""
    written = Counter[int]()
    for path, lines in contents.lines.items():
        for key, theirs in edit.reader.on_file(path, edit.repository, _COMPARED_SESSIONS).items():
            written[key] += len(lines & theirs)
    half = sum(map(len, contents.lines.values())) / 2
    keys = [key for key, count in written.items() if count > half]
    recorded = edit.sessions(keys=keys, origins=RECORDED) if keys else []
    return any(it.standing.conclusion for it in recorded)
