"""`import --from git` and `import --from adr`."""

import re
from argparse import Namespace
from contextlib import suppress
from datetime import date
from pathlib import Path

from thinkserver.cli.commands.finding import command_journal, project_path
from thinkserver.cli.console import progress, report, say
from thinkserver.cli.settings import Settings, UsageError
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import Origin
from thinkserver.thinking.projects import checkout, commits, git
from thinkserver.thinking.sources import records
from thinkserver.thinking.sources.portions import Followed
from thinkserver.thinking.text.wording import counted

_SOURCES: dict[str, tuple[Origin, str]] = {
    "git": ("commit", "commit"),
    "adr": ("record", "decision record"),
}


def run_follow(arguments: Namespace, settings: Settings) -> int:
    origin, noun = _SOURCES[arguments.source]
    with command_journal(settings) as journal:
        follower = journal.follower()
        before = _sources(journal, origin)
        if arguments.remove:
            if (sessions := follower.stop(origin)) is None:
                report(f"You no longer follow the {noun}s. They stay while a teammate does.")
                return 0
            journal.erase(sessions, for_good=False)
            journal.scrub()
            report(f"Took out {counted(len(before), noun)}. They are no longer followed.")
            return 0
        journal.refuse_if_off()
        root, read = follower.folder, 0
        is_git = origin == "commit"
        wanted = _commits(root, arguments.since) if is_git else _records(root, arguments.file)
        passed_over: dict[str, str] = {}
        with progress() as show:
            show(f"Reading {noun}s")
            for portion in follower.follow(origin, wanted):
                passed_over |= portion.passed_over
                read += len(portion.found)
                show(f"Read {counted(read, noun)}")
        journal.with_words(None, lambda *_: None)  # so that no agent waits for the index
        now = _sources(journal, origin)
    for name, cause in passed_over.items():
        say(f"Passed over {name}: {cause.rstrip('.')}.")
    if journal.shared:
        say("A team's store takes only what has been pushed.")
    report(f"Following {counted(len(now), noun)}, {len(now - before):,} of them new.")
    return 0


def _sources(journal: Journal, origin: Origin) -> set[str | None]:
    with journal.look() as lookup:
        return {session.source for session in lookup.sessions(origins=[origin])}


def _commits(root: Path, since: str | None) -> Followed:
    if checkout.head(root).commit is None:
        cause = f": {complaint}" if (complaint := git.complaint(root)) else "."
        raise InvalidInputError(f"git shows no commit in {root}{cause}")
    if since is None:
        return Followed()
    if re.fullmatch(r"\d{4}-\d\d-\d\d", since):
        with suppress(ValueError):
            return Followed(date.fromisoformat(since).isoformat())
    elif commit := commits.resolved(root, since):
        return Followed(commit)
    raise UsageError(f"--since: {since!r} is neither a date, such as 2026-01-31, nor a commit")


def _records(root: Path, given: str | None) -> Followed:
    if given is None:
        if not records.find_folders(root):
            raise InvalidInputError("No decision records are in a usual place. Name their folder.")
        return Followed(finds_folders=True)
    folder = project_path(given, root) or "."
    if not records.files_in(root, folder):
        raise InvalidInputError(f"The folder {given} has no file that could be a decision record.")
    return Followed(folders=(folder,))
