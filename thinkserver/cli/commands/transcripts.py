"""`import --from claude-code`."""

import hashlib
import heapq
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import msgspec

from thinkserver.cli.arguments import UsageError
from thinkserver.cli.commands.finding import command_journal
from thinkserver.cli.console import report, say
from thinkserver.cli.settings import Settings
from thinkserver.hosts import claude_transcripts
from thinkserver.hosts.claude_transcripts import Call, FileEdit, Happening, Prompt, Transcripts
from thinkserver.lenient.shape import Shape
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import Address, Contents, Fingerprints
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects.locating import find_project
from thinkserver.thinking.reading.entries import masked
from thinkserver.thinking.reading.paging import Paging
from thinkserver.thinking.recording.open_decision import (
    OPEN_SECONDS,
    READ_THOUGHTS,
    is_in,
    subject_of,
)
from thinkserver.thinking.recording.placement import Chain, Chains
from thinkserver.thinking.text.wording import counted
from thinkserver.thinking.transfer.files import display_path
from thinkserver.thinking.transfer.loading import History
from thinkserver.toolsets import reference
from thinkserver.toolsets.reference import ChainArguments

_CLOCK_SLACK_SECONDS = 2


class _Chain(msgspec.Struct):
    conversation: str
    thoughts: list[Thought] = []
    lines: dict[str, Fingerprints] = {}


class _LatestStep(msgspec.Struct):
    """The rule of `open_decision`, for a session that is not stored yet."""

    chain: _Chain
    timestamp: str
    was_left: bool = False

    def hear(self, prompt: str) -> None:
        if subject := subject_of(prompt):
            texts = [*(it.text for it in self.chain.thoughts[-READ_THOUGHTS:]), *self.chain.lines]
            self.was_left = not is_in(subject, texts)

    def is_open(self, timestamp: str) -> bool:
        return not self.was_left and _time(timestamp) - _time(self.timestamp) < OPEN_SECONDS


def run_import_transcripts(arguments: Namespace, settings: Settings) -> int:
    if arguments.session:
        raise UsageError("--session does not go with --from")
    # A project that is only a name takes the transcripts of the folder that the user is in.
    folder = settings.options.project.folder or find_project().folder
    assert folder is not None
    transcripts = Transcripts(folder)
    paths = list(transcripts.files())
    if not paths:
        say(f"{claude_transcripts.folder()} has no transcript of {folder}.")
    history = _History(transcripts, paths)
    with command_journal(settings) as journal:
        news = history.beyond(journal) if history.chains else []
        changes = journal.load_history(news) if news else []
    # One that does not change was imported before, and removed on purpose.
    added = [
        len(new.contents.thoughts)
        for new, (before, after) in zip(news, changes, strict=True)
        if before != after
    ]
    for path, cause in transcripts.unreadable.items():
        say(f"Passed over {display_path(path)}: {cause}.")
    if history.unreadable:
        say(f"Left out {counted(len(history.unreadable), 'call')} that could not be read.")
    report(
        f"Imported {counted(sum(added), 'new thought')} in {counted(len(added), 'session')},"
        f" from {counted(len(paths), 'transcript')}."
    )
    return 0


class _History:
    """Another server's calls, placed in sessions as they would have been here."""

    def __init__(self, transcripts: Transcripts, paths: list[Path]) -> None:
        self.chains: dict[str, _Chain] = {}
        self.unreadable: set[str] = set()
        self._transcripts = transcripts
        self._placed: dict[str, tuple[Address, Call]] = {}
        """By a call's id, which becomes its thought's."""
        self._shape = Shape(reference.camel_case(ChainArguments))
        families: dict[Path, list[Path]] = {}
        for path in paths:
            own = Path(*path.relative_to(claude_transcripts.folder()).parts[:2]).with_suffix("")
            families.setdefault(own, []).append(path)
        for family in families.values():
            if any(map(transcripts.has_calls, family)):
                self._replay(
                    it for path in family for it in transcripts.conversations(path).items()
                )

    def beyond(self, journal: Journal) -> list[History]:
        """What the store lacks."""
        stored_ids, names = set(), set()
        recorded_here: dict[tuple[int, str], list[float]] = {}
        for session in journal.sessions():
            names.add(session.name)
            for it in journal.page(session.address, Paging()).thoughts:
                stored_ids.add(it.id)
                if it.id not in self._placed:
                    recorded_here.setdefault((it.number, it.text), []).append(_time(it.timestamp))

        def is_stored(thought: Thought) -> bool:
            if thought.id in stored_ids:
                return True
            # The `reference` toolset answers as the other server does. Other conversations may
            # have the same words, but not between this call and its answer.
            call = self._placed[thought.id][1]
            start, end = _time(call.timestamp), _time(call.answered_at)
            return any(
                start - _CLOCK_SLACK_SECONDS <= time <= max(start, end) + _CLOCK_SLACK_SECONDS
                for time in recorded_here.get((thought.number, masked(thought).text), ())
            )

        news = []
        for name, chain in self.chains.items():
            chain.thoughts.sort(key=lambda thought: _time(thought.timestamp))
            new = [thought for thought in chain.thoughts if not is_stored(thought)]
            if new or (chain.lines and name in names):
                news.append(History(name, Contents(new, lines=chain.lines), chain.conversation))
        return news

    def _replay(self, conversations: Iterable[tuple[str, list[Happening]]]) -> None:
        """Of one conversation and its sub-agents, whose edits may serve its decision."""
        each = [[(name, action) for action in actions] for name, actions in conversations]
        open_chains: dict[str, Chains] = {}
        # None where thinkserver recorded the latest step.
        latest: dict[str, _LatestStep | None] = {}
        for conversation, action in heapq.merge(*each, key=lambda it: _time(it[1].timestamp)):
            if isinstance(action, FileEdit):
                step = latest.get(conversation, latest.get(conversation.partition("/")[0]))
                if step and step.is_open(action.timestamp):
                    self._add_edit(step.chain, action)
            elif isinstance(action, Prompt):
                if step := latest.get(conversation):
                    step.hear(action.text)
            elif action.ours:
                latest[conversation] = None
            elif thought := self._thought(action):
                chains = open_chains.get(conversation, Chains())
                address = self._place(action, thought, conversation, chains)
                open_chains[conversation] = chains.after(address, "", thought, addressed=False)
                latest[conversation] = _LatestStep(self.chains[address.name], action.timestamp)

    def _add_edit(self, chain: _Chain, edit: FileEdit) -> None:
        if path := self._transcripts.path_of(edit):
            had = chain.lines.get(path, frozenset())
            chain.lines[path] = had - (edit.old - edit.new) | (edit.new - edit.old)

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
            self.chains.setdefault(address.name, _Chain(conversation)).thoughts.append(thought)
        return self._placed[call.id][0]

    def _last_text(self, chain: Chain) -> str:
        return self.chains[chain.address.name].thoughts[-1].text


def _time(timestamp: str) -> float:
    try:
        return clock.parse(timestamp).timestamp()
    except ValueError:
        return 0
