"""`copy`."""

from argparse import Namespace
from contextlib import closing

from msgspec.structs import replace

from thinkserver import app
from thinkserver.cli.commands.finding import command_journal, named_session, point_elsewhere
from thinkserver.cli.console import progress, report, say
from thinkserver.cli.settings import Settings, UsageError
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import InvalidInputError, StoreError
from thinkserver.thinking.model.session import RECORDED, Session
from thinkserver.thinking.model.store_url import LOCAL, check_store_url, without_password
from thinkserver.thinking.projects.locating import absolute
from thinkserver.thinking.text.wording import counted, quoted
from thinkserver.thinking.transfer.copying import Copied
from thinkserver.toolsets.options import Options


def run_copy(arguments: Namespace, settings: Settings) -> int:
    options = _target(arguments.to, settings.local)
    if options.store and settings.options.follows_choice:
        with closing(app.choices_for(settings.local)) as choices:
            # If the target was chosen for this repository, what it lacks is in the local store.
            if choices.choice() == without_password(options.store):
                settings = replace(settings, options=settings.local)
    with command_journal(settings) as source, closing(app.journal_for(options)) as target:
        origin, destination = (each.status().location for each in (source, target))
        if origin == destination:
            raise UsageError(
                f"--to names the store that is read, {origin}."
                " Choose what to copy from with --storage-dir or --store."
            )
        sessions = _chosen(source, arguments)
        done = []
        try:
            with progress() as show:
                for copied in source.copy_to(target, sessions, dry_run=arguments.dry_run):
                    done.append(copied)
                    show(f"Session {len(done):,} of {copied.total:,}")
        except StoreError as error:
            say(f"thinkserver: copying to {destination} stopped: {error}. {error.remedy}")
            say("Run this again to go on: each session was copied whole or not at all.")
            return 1
        if not done:
            point_elsewhere(source)
    return _report(done, destination, dry_run=arguments.dry_run)


def _chosen(source: Journal, arguments: Namespace) -> list[Session]:
    """Oldest first. What is followed stays, since each store reads it for itself."""
    if not arguments.sessions:
        found = source.sessions(everywhere=arguments.all_projects, origins=RECORDED)
        return list(found)[::-1]
    if arguments.all_projects:
        raise UsageError("--all-projects does not go with the names of sessions")
    named = {named_session(source, name) for name in arguments.sessions}
    if followed := next((it for it in named if it.source), None):
        raise InvalidInputError(
            f"{quoted(followed.name)} is read from the repository. Use import --from on that store."
        )
    return sorted(named, key=lambda session: session.recency)


def _target(given: str, local: Options) -> Options:
    if not given.strip():
        raise UsageError("--to: it must be a store's URL or a folder")
    if given == LOCAL:
        return local
    if "://" not in given:
        return replace(local, storage_dir=absolute(given))
    try:
        return replace(local, store=check_store_url(given))
    except ValueError as error:
        raise UsageError(f"--to: {error}") from None


def _report(done: list[Copied], destination: str, *, dry_run: bool) -> int:
    for copied in done:
        name = quoted(copied.session.name)
        if dry_run and copied.thoughts:
            report(f"  {name} · {copied.session.date} · {counted(copied.thoughts, 'thought')}")
        if copied.outcome == "renamed":
            tense = "would be" if dry_run else "is"
            say(f"{name} {tense} {quoted(copied.name)} there, since another session has its name.")
        elif copied.outcome == "erased":
            say(f"{name} was erased there, whole or in part, and is not copied again.")
        elif copied.outcome == "diverged":
            say(
                f"{name} went on differently in each store, and was left as it is."
                " To keep both, export it and import it under another name."
            )
    unchanged = sum(copied.outcome == "unchanged" for copied in done)
    sessions = counted(sum(bool(copied.thoughts) for copied in done), "session")
    thoughts = counted(sum(copied.thoughts for copied in done), "thought")
    verb = "Would copy" if dry_run else "Copied"
    there = f" Already there: {counted(unchanged, 'session')}." if unchanged else ""
    report(f"{verb} {thoughts} of {sessions} to {destination}.{there}")
    return 1 if any(copied.outcome == "diverged" for copied in done) else 0
