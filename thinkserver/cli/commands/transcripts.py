"""`import --from claude-code`."""

import hashlib
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from thinkserver.cli.arguments import UsageError
from thinkserver.cli.commands.finding import command_journal
from thinkserver.cli.console import report, say
from thinkserver.cli.settings import Settings
from thinkserver.hosts import claude_transcripts
from thinkserver.hosts.claude_transcripts import Call
from thinkserver.lenient.shape import Shape
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import Address, Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects.locating import find_project, project_around
from thinkserver.thinking.recording.placement import Chain, Chains
from thinkserver.thinking.text.wording import counted
from thinkserver.toolsets import reference
from thinkserver.toolsets.step_arguments import ChainArguments


class _Chain(msgspec.Struct):
    conversation: str
    thoughts: list[Thought]


def run_import_transcripts(arguments: Namespace, settings: Settings) -> int:
    if arguments.session:
        raise UsageError("--session does not go with --from")
    # A project that is only a name takes the transcripts of the folder that the user is in.
    folder = settings.options.project.folder or find_project().folder
    paths = list(claude_transcripts.files(lambda it: folder in (it, project_around(it).folder)))
    if not paths:
        say(f"{claude_transcripts.folder()} has no transcript of {folder}.")
    history = _History(paths)
    with command_journal(settings) as journal:
        added = [count for count in _store(journal, history) if count]
    if history.unreadable:
        say(f"Left out {counted(len(history.unreadable), 'call')} that could not be read.")
    report(
        f"Imported {counted(sum(added), 'new thought')} in {counted(len(added), 'session')},"
        f" from {counted(len(paths), 'transcript')}."
    )
    return 0


class _History:
    """Another server's calls, placed in sessions as they would have been here."""

    def __init__(self, paths: list[Path]) -> None:
        self.chains: dict[str, _Chain] = {}
        self.placed: dict[str, Address] = {}
        """By a call's id, which becomes its thought's."""
        self.unreadable: set[str] = set()
        self._shape = Shape(reference.camel_case(ChainArguments))
        for path in paths:
            for conversation, calls in claude_transcripts.conversations(path).items():
                self._replay(conversation, (it for it in calls if not (it.failed or it.ours)))

    def _replay(self, conversation: str, calls: Iterable[Call]) -> None:
        open_chains = Chains()
        for call in calls:
            try:
                clock.parse(call.timestamp)
                sent = self._shape.read(call.arguments)
                thought = sent.as_thought(id=call.id, timestamp=call.timestamp)
            except (ValueError, InvalidInputError):
                self.unreadable.add(call.id)
                continue
            if call.id not in self.placed:
                # Named after its first call, so that a later run finds the same session.
                name = f"cc-{hashlib.sha256(call.id.encode()).hexdigest()[:8]}"
                chosen = open_chains.choose(thought, self._last_text).chain
                address = self.placed[call.id] = chosen.address if chosen else Address("", name)
                chain = self.chains.setdefault(address.name, _Chain(conversation, []))
                chain.thoughts.append(thought)
            open_chains = open_chains.after(self.placed[call.id], "", thought, addressed=False)

    def _last_text(self, chain: Chain) -> str:
        return self.chains[chain.address.name].thoughts[-1].text


def _store(journal: Journal, history: _History) -> Iterable[int]:
    """Yields how many thoughts each session gained, oldest session first."""
    stored_ids, recorded_here = set(), set()
    for session in journal.sessions() if history.chains else ():
        if found := journal.contents(session):
            for thought in found[1].thoughts:
                stored_ids.add(thought.id)
                if thought.id not in history.placed:
                    recorded_here.add((thought.number, thought.text))
    for chain in history.chains.values():
        chain.thoughts.sort(key=lambda thought: clock.parse(thought.timestamp))
    for name, chain in sorted(history.chains.items(), key=_last_written):
        # The `reference` toolset answers as the other server does, so only the text tells.
        new = [
            thought
            for thought in chain.thoughts
            if thought.id not in stored_ids and (thought.number, thought.text) not in recorded_here
        ]
        if new:
            own = journal.seen_by(replace(journal.scope, conversation=chain.conversation))
            before, after = own.load(name, Contents(new), "follow")
            if before != after:  # or it was imported before, and removed on purpose
                yield len(new)


def _last_written(named: tuple[str, _Chain]) -> float:
    return clock.parse(named[1].thoughts[-1].timestamp).timestamp()
