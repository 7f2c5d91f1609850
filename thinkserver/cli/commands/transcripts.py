"""`import --from claude-code`."""

import hashlib
import heapq
from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from thinkserver.cli.commands.finding import command_journal
from thinkserver.cli.console import progress, report, say
from thinkserver.cli.settings import Settings
from thinkserver.hosts import claude_transcripts
from thinkserver.hosts.claude_transcripts import Call, Happening, Transcripts
from thinkserver.hosts.replaying import Replay
from thinkserver.lenient.shape import Shape
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import Address, Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects.locating import find_project
from thinkserver.thinking.reading.entries import legible
from thinkserver.thinking.reading.paging import Paging
from thinkserver.thinking.recording.placement import Chain, Chains
from thinkserver.thinking.sources.conversations import live_since
from thinkserver.thinking.text.wording import counted
from thinkserver.thinking.transfer.files import display_path
from thinkserver.toolsets import reference
from thinkserver.toolsets.reference import ChainArguments

_CLOCK_SLACK_SECONDS = 2


class _Chain(NamedTuple):
    conversation: str
    thoughts: list[Thought]


def run_import_transcripts(arguments: Namespace, settings: Settings) -> int:
    # A project that is only a name takes the transcripts of the folder that the user is in.
    folder = settings.options.project.folder or find_project().folder
    assert folder is not None
    transcripts = Transcripts(folder)
    paths = list(transcripts.files())
    if not paths:
        say(f"{claude_transcripts.folder()} has no transcript of {folder}.")
    families: dict[Path, list[Path]] = {}
    for path in paths:
        own = Path(*path.relative_to(claude_transcripts.folder()).parts[:2]).with_suffix("")
        families.setdefault(own, []).append(path)
    history = _History(transcripts, list(families.values()))
    with command_journal(settings) as journal, progress() as show:
        journal.refuse_if_off()
        added = history.add_to(journal) if history.chains else []
        had = len(journal.sessions(origins=["conversation"]))
        keys = {own: live_since(own.name) for own in families}
        with journal.look() as lookup:
            live = lookup.reader.aliases(lookup.repository, keys.values())
        replay = Replay(journal, transcripts, history.names)
        # A fork repeats its parent's turns, so those that hooks have captured are met first.
        for count, own in enumerate(sorted(families, key=lambda it: keys[it] not in live), 1):
            show(f"Conversation {count:,} of {len(families):,}")
            replay.play(own.name, _happenings(transcripts, families[own]), live.get(keys[own]))
        captured = len(journal.sessions(origins=["conversation"])) - had
    for path, cause in transcripts.unreadable.items():
        say(f"Passed over {display_path(path)}: {cause}.")
    if history.unreadable:
        say(f"Left out {counted(len(history.unreadable), 'call')} that could not be read.")
    thoughts = f", and {counted(sum(added), 'new thought')} in {counted(len(added), 'session')},"
    report(
        f"Imported {counted(captured, 'new decision')}{thoughts if history.chains else ''}"
        f" from {counted(len(paths), 'transcript')}."
    )
    return 0


def _happenings(transcripts: Transcripts, family: list[Path]) -> list[tuple[str, Happening]]:
    """Of one conversation and its sub-agents, in the order of their times."""
    conversations = (it for path in family for it in transcripts.conversations(path).items())
    each = [[(name, it) for it in happenings] for name, happenings in conversations]
    return list(heapq.merge(*each, key=lambda it: clock.seconds(it[1].timestamp)))


class _History:
    """Another server's calls, placed in sessions as they would have been here."""

    def __init__(self, transcripts: Transcripts, families: list[list[Path]]) -> None:
        self.chains: dict[str, _Chain] = {}
        self.unreadable: set[str] = set()
        self._placed: dict[str, tuple[Address, Call]] = {}
        """By a call's id, which becomes its thought's."""
        self._shape = Shape(reference.camel_case(ChainArguments))
        for family in families:
            if any(map(transcripts.has_calls, family)):
                self._replay(_happenings(transcripts, family))

    @property
    def names(self) -> dict[str, str]:
        """Of each call's session, by the call's id."""
        return {call: address.name for call, (address, _) in self._placed.items()}

    def add_to(self, journal: Journal) -> list[int]:
        """What the store lacks. Returns how many thoughts each session gained."""
        stored_ids = set()
        recorded_here: dict[tuple[int, str], list[float]] = {}
        for session in journal.sessions(origins=["thoughts"]):
            for it in journal.page(session.address, Paging()).thoughts:
                stored_ids.add(it.id)
                if it.id not in self._placed:
                    times = recorded_here.setdefault((it.number, it.text), [])
                    times.append(clock.seconds(it.timestamp))

        def is_stored(thought: Thought) -> bool:
            if thought.id in stored_ids:
                return True
            # The `reference` toolset answers as the other server does. Other conversations may
            # have the same words, but not between this call and its answer.
            call = self._placed[thought.id][1]
            start, end = clock.seconds(call.timestamp), clock.seconds(call.answered_at)
            return any(
                start - _CLOCK_SLACK_SECONDS <= time <= max(start, end) + _CLOCK_SLACK_SECONDS
                for time in recorded_here.get((thought.number, legible(thought).text), ())
            )

        added = []
        for name, chain in self.chains.items():
            chain.thoughts.sort(key=lambda thought: clock.seconds(thought.timestamp))
            if new := [thought for thought in chain.thoughts if not is_stored(thought)]:
                own = journal.seen_by(replace(journal.scope, conversation=chain.conversation))
                before, after = own.load(name, Contents(new), "follow")
                if before != after:  # or it was imported before, and removed on purpose
                    added.append(len(new))
        return added

    def _replay(self, happenings: list[tuple[str, Happening]]) -> None:
        open_chains: dict[str, Chains] = {}
        for conversation, (*_, call) in happenings:
            if isinstance(call, Call) and not call.ours and (thought := self._thought(call)):
                chains = open_chains.get(conversation, Chains())
                address = self._place(call, thought, conversation, chains)
                open_chains[conversation] = chains.after(address, "", thought, addressed=False)

    def _thought(self, call: Call) -> Thought | None:
        try:
            clock.parse(call.timestamp)
            return self._shape.read(call.arguments).as_thought(id=call.id, timestamp=call.timestamp)
        except (ValueError, InvalidInputError):
            self.unreadable.add(call.id)
            return None

    def _place(self, call: Call, thought: Thought, conversation: str, chains: Chains) -> Address:
        if call.id not in self._placed:
            # Named after its first call, so that a later run finds the same session.
            name = f"cc-{hashlib.sha256(call.id.encode()).hexdigest()[:8]}"
            chosen = chains.choose(thought, self._last_text).chain
            address = chosen.address if chosen else Address("", name)
            self._placed[call.id] = address, call
            self.chains.setdefault(address.name, _Chain(conversation, [])).thoughts.append(thought)
        return self._placed[call.id][0]

    def _last_text(self, chain: Chain) -> str:
        return self.chains[chain.address.name].thoughts[-1].text
