"""The decisions behind a file, a line or a function."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Set

import msgspec

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import Decision, Fingerprints, Surviving
from thinkserver.thinking.model.store import Mention, WordIndex
from thinkserver.thinking.projects import file_history, source
from thinkserver.thinking.projects.file_history import FileHistory, histories_of, names_in_turn
from thinkserver.thinking.projects.locating import is_within, is_work_tree
from thinkserver.thinking.reading import authors
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.text import definitions, fingerprints, words
from thinkserver.thinking.text.wording import counted

_MOST_HOLDERS = 100


class Reason(msgspec.Struct, frozen=True):
    decision: Decision
    histories: list[FileHistory]
    lines: Surviving | None


def reasons(lookup: Lookup, target: str, span: tuple[int, int] | None = None) -> list[Reason]:
    """With a `span` of lines, from 1, only those that wrote any of them."""
    wanted = _fingerprints_at(lookup, target, *span) if span else frozenset()
    there = source.lines_in(lookup.scope.project.folder, target) or frozenset()
    written = authors.on_file(lookup, target, there, wanted or there)
    named = {key: [target] for key in written} | sessions_naming(lookup, target)
    if span:
        wrote = {key for key, lines in written.items() if wanted & lines}
        wrote |= {key for key in named.keys() - wrote if _wrote(lookup, key, named[key], wanted)}
        named = {key: named[key] for key in wrote}
    return _reasons(lookup, named)


def reasons_for_name(name: str, lookup: Lookup, index: WordIndex) -> list[Reason]:
    """Those that wrote lines of a function of that name, and those whose steps spell it out."""
    named: dict[int, list[str]] = {key: [] for key in holders(index, name)}
    by_path: defaultdict[str, list[int]] = defaultdict(list)
    for mention in lookup.reader.mentions_near("", lookup.repository):
        by_path[mention.path].append(mention.session)
    for path, keys in sorted(by_path.items()):
        if name in (text := source.read(lookup.scope.project.folder, path) or ""):
            body = fingerprints.of_text("\n".join(definitions.lines_of(name, text)))
            for key in keys if body else ():
                if _wrote(lookup, key, [path], body):
                    named.setdefault(key, []).append(path)
    return _reasons(lookup, named)


def sessions_naming(lookup: Lookup, target: str) -> dict[int, list[str]]:
    """By session key, the files at or below `target` that it names. "" is the root.

    A file that was moved is found by any of its names.
    """
    folder = lookup.scope.project.folder
    if not (target and folder and is_work_tree(folder)):
        return _naming(lookup, target, set())
    renames = file_history.renames_around([target], folder)
    others = {name for it in renames for name in (it.old, it.new) if not is_within(name, target)}
    found = _naming(lookup, target, others)
    places_now = set()
    if not os.path.lexists(folder / target):
        left = (at for at, rename in enumerate(renames) if is_within(rename.old, target))
        places_now = {names_in_turn(renames[at].old, renames[at:])[-1] for at in left}
    # Another file may have had one of the names, so each is followed from its decision onwards.
    doubtful = [key for key, paths in found.items() if others.intersection(paths)]
    for session in lookup.sessions(keys=doubtful) if doubtful else ():
        paths = found[session.key]
        for history in histories_of(session, sorted(others.intersection(paths)), folder):
            now = history.moved_to or history.path
            if not (is_within(now, target) or now in places_now):
                paths.remove(history.path)
    return {key: paths for key, paths in found.items() if paths}


def _naming(lookup: Lookup, target: str, others: set[str]) -> dict[int, list[str]]:
    tree, names = lookup.work_tree, [target, *sorted(others)]

    def meant(mention: Mention) -> str | None:
        if mention.resolved or tree.ending_in(mention.path):
            return tree.file_meant(mention)
        # No file is so named any more, and the caller says which one was.
        return next((name for name in names if f"/{name}".endswith(f"/{mention.path}")), None)

    found: dict[int, set[str]] = {}
    around = posixpath.commonpath([name.lstrip("/") for name in names])
    for mention in lookup.reader.mentions_near(around, lookup.repository):
        if (path := meant(mention)) and (is_within(path, target) or path in others):
            found.setdefault(mention.session, set()).add(path)
    return {key: sorted(paths) for key, paths in found.items()}


def _reasons(lookup: Lookup, named: dict[int, list[str]]) -> list[Reason]:
    """Those that hold come first."""
    found = [
        Reason(
            lookup.decision(it, whole=True),
            histories_of(it, named[it.key], lookup.scope.project.folder),
            lookup.evidence.surviving(it),
        )
        for it in lookup.current(lookup.sessions(keys=named))
    ]
    return sorted(found, key=lambda reason: not reason.decision.holds)


def _wrote(lookup: Lookup, key: int, paths: list[str], lines: Set[int]) -> bool:
    written = lookup.reader.lines(key)
    return any(not lines.isdisjoint(written.get(path, ())) for path in paths)


def _fingerprints_at(lookup: Lookup, path: str, first: int, last: int) -> Fingerprints:
    if (text := source.read(lookup.scope.project.folder, path)) is None:
        limit = source.LARGEST_FILE // 2**20
        cause = f"{path} is no regular file of up to {limit} MiB in this project's folder."
    elif not 1 <= first <= (count := text.removesuffix("\n").count("\n") + 1):
        cause = f"{path} has {counted(count, 'line')}, and no line {first}."
    elif last < first:
        cause = f"The lines {first}-{last} run backwards."
    elif found := fingerprints.of_lines(text, first - 1, last - 1):
        return found
    else:
        cause = f"Line {first} of {path} is too short to tell who wrote it."
    raise InvalidInputError(f"{cause} Without the line's number, `why` lists the file's decisions.")


def holders(index: WordIndex, name: str) -> set[int]:
    """The keys of the newest sessions that spell out a name, whose words the index keeps apart."""
    phrase = words.document(name).partition(f" {words.PARTS_FOLLOW} ")[0]
    (places,) = index.holding([phrase.split()], _MOST_HOLDERS) if phrase else [[]]
    found = index.documents(places) if places else {}
    return {key for (key, _), document in found.items() if f" {phrase} " in f" {document} "}
