"""`import --from claude-code`."""

import hashlib
from argparse import Namespace
from typing import NamedTuple

from msgspec.structs import replace

from thinkserver.cli.commands.finding import command_journal
from thinkserver.cli.console import progress, report, say
from thinkserver.cli.settings import Settings
from thinkserver.hosts import claude_transcripts
from thinkserver.hosts.claude_transcripts import Call, Happening, Transcripts
from thinkserver.hosts.replaying import replay, turns_in
from thinkserver.lenient.shape import Shape
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import Address, Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects.locating import find_project
from thinkserver.thinking.reading.entries import legible
from thinkserver.thinking.reading.paging import Paging
from thinkserver.thinking.recording.placement import Chain, Chains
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
    families = list(transcripts.families())
    if not families:
        say(f"{claude_transcripts.folder()} has no transcript of {folder}.")
    history, turns = _History(), {}
    with command_journal(settings) as journal, progress() as show:
        journal.refuse_if_off()
        for count, family in enumerate(families, 1):
            show(f"Conversation {count:,} of {len(families):,}")
            happenings = transcripts.happenings(family)
            history.read(happenings)
            turns[family[0]] = list(turns_in(happenings, transcripts))
        added = history.add_to(journal) if history.chains else []
        had = len(journal.sessions(origins=["conversation"]))
        replay(journal, turns, history.names)
        captured = len(journal.sessions(origins=["conversation"])) - had
    for path, cause in transcripts.unreadable.items():
        say(f"Passed over {display_path(path)}: {cause}.")
    if history.unreadable:
        say(f"Left out {counted(len(history.unreadable), 'call')} that could not be read.")
    thoughts = f", and {counted(sum(added), 'new thought')} in {counted(len(added), 'session')},"
    report(
        f"Imported {counted(captured, 'new decision')}{thoughts if history.chains else ''}"
        f" from {counted(sum(map(len, families)), 'transcript')}."
    )
    return 0


class _History:
    """Another server's calls, placed in sessions as they would have been here."""

    def __init__(self) -> None:
        self.chains: dict[str, _Chain] = {}
        self.unreadable: set[str] = set()
        self.names: dict[str, str] = {}
        """Of each call's session, by the call's id, which becomes its thought's."""
        self._answered_at: dict[str, str] = {}
        self._shape = Shape(reference.camel_case(ChainArguments))

    def read(self, happenings: list[Happening]) -> None:
        """Of one conversation and its sub-agents."""
        open_chains: dict[str, Chains] = {}
        for conversation, _, at, call, its_id in happenings:
            if not isinstance(call, Call) or call.ours:
                continue
            try:
                clock.parse(at)
                thought = self._shape.read(call.arguments).as_thought(id=its_id, timestamp=at)
            except ValueError:
                self.unreadable.add(its_id)
                continue
            chains = open_chains.get(conversation, Chains())
            if its_id not in self.names:
                self._place(thought, conversation, chains)
                self._answered_at[its_id] = call.answered_at
            address = Address("", self.names[its_id])
            open_chains[conversation] = chains.after(address, "", thought, addressed=False)

    def add_to(self, journal: Journal) -> list[int]:
        """What the store lacks. Returns how many thoughts each session gained."""
        stored_ids = set()
        recorded_here: dict[tuple[int, str], list[float]] = {}
        for session in journal.sessions(origins=["thoughts"]):
            for it in journal.page(session.address, Paging()).thoughts:
                stored_ids.add(it.id)
                if it.id not in self.names:
                    times = recorded_here.setdefault((it.number, it.text), [])
                    times.append(clock.seconds(it.timestamp))

        def is_stored(thought: Thought) -> bool:
            if thought.id in stored_ids:
                return True
            # The `reference` toolset answers as the other server does. Other conversations may
            # have the same words, but not between this call and its answer.
            start = clock.seconds(thought.timestamp)
            end = max(start, clock.seconds(self._answered_at[thought.id]))
            return any(
                start - _CLOCK_SLACK_SECONDS <= time <= end + _CLOCK_SLACK_SECONDS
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

    def _place(self, thought: Thought, conversation: str, chains: Chains) -> None:
        if chosen := chains.choose(thought, self._last_text).chain:
            name = chosen.address.name
        else:  # named after its first call, so that a later run finds the same session
            name = f"cc-{hashlib.sha256(thought.id.encode()).hexdigest()[:8]}"
        self.names[thought.id] = name
        self.chains.setdefault(name, _Chain(conversation, [])).thoughts.append(thought)

    def _last_text(self, chain: Chain) -> str:
        return self.chains[chain.address.name].thoughts[-1].text
