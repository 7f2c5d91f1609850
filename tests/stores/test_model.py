"""A journal on each engine, against a model made of lists."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from msgspec.structs import replace

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import Address, Contents
from thinkserver.thinking.model.store import SessionQuery
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.reading.paging import Paging
from thinkserver.thinking.recording.writing import Step

WORDS = ["apple", "birch", "cedar"]
WINDOW = 3
NUMBER = st.integers(1, 3)
ADDRESS = st.builds(Address, st.sampled_from("pq"), st.sampled_from("st"))
THOUGHT = st.builds(
    Thought,
    st.sampled_from(WORDS),
    NUMBER,
    NUMBER,
    revises=st.none() | NUMBER,
    branch_from=st.none() | NUMBER,
    branch=st.sampled_from([None, None, "main", "x", "y"]),
    branch_status=st.sampled_from([None, None, "adopted", "rejected"]),
)


def superseded_by(thoughts):
    """The rules at the top of placement.py, by brute force."""
    lines = [None if each.branch == "main" else each.branch for each in thoughts]
    statuses = {
        line: it.branch_status for line, it in zip(lines, thoughts, strict=True) if it.branch_status
    }
    verdicts, parents = [None] * len(thoughts), {}
    for index, (line, thought) in enumerate(zip(lines, thoughts, strict=True)):
        forked = [lines[at] for at in range(index) if thoughts[at].number == thought.branch_from]
        if line and forked:
            parents.setdefault(line, None if None in forked else forked[-1])
        lineage = [line, parents.get(line), None]
        numbered = [at for at in range(index) if thoughts[at].number == thought.revises]
        reachable = [at for each in lineage for at in reversed(numbered) if lines[at] == each]
        if reachable and (lines[reachable[0]] == line or statuses.get(line) == "adopted"):
            verdicts[reachable[0]] = index + 1
    return verdicts


class Machine(RuleBasedStateMachine):
    def __init__(self, new_store):
        super().__init__()
        self.store, self.has_trash = new_store(), new_store.has_trash
        self.live, self.trash = {}, []

    def teardown(self):
        self.store.close()

    def journal(self, project):
        return Journal(self.store, Scope(Project(project)), WINDOW)

    @rule(address=ADDRESS, thoughts=st.lists(THOUGHT, min_size=1, max_size=5))
    def record(self, address, thoughts):
        for thought in thoughts:
            self.journal(address.project).record(Step(replace(thought), address))
            self.live.setdefault(address, []).append(thought)

    @rule(address=ADDRESS, thoughts=st.lists(THOUGHT, max_size=6))
    def replace_session(self, address, thoughts):
        old = self.live.pop(address, None)
        self.trash += [(address, old)] if old and self.has_trash else []
        self.journal(address.project).replace(address.name, Contents(list(map(replace, thoughts))))
        self.live |= {address: thoughts} if thoughts else {}

    @precondition(lambda self: self.trash)
    @rule()
    def restore_or_erase(self):
        address, thoughts = self.trash.pop()
        journal = self.journal(address.project)
        if address in self.live:
            copies = journal.sessions(SessionQuery(trashed=True, **address._asdict()))
            journal.erase([max(copies, key=lambda session: session.key)])
            journal.scrub()
        else:
            journal.restore(address.name)
            self.live[address] = thoughts

    @precondition(lambda self: self.has_trash)
    @rule()
    def restart(self):
        self.store.close()

    @rule(word=st.sampled_from(WORDS), project=st.sampled_from("pq"))
    def search(self, word, project):
        hits = self.journal(project).search(word, 999)
        assert {(hit.decision.id, hit.entry.position) for hit in hits} == {
            (address.name, position)
            for address, thoughts in self.live.items()
            for position, thought in enumerate(thoughts, 1)
            if address.project == project and thought.text == word
        }

    @invariant()
    def sessions_agree(self):
        sessions = self.journal("p").sessions
        assert {session.address for session in sessions(SessionQuery())} == self.live.keys()
        assert len(sessions(SessionQuery(trashed=True))) == len(self.trash)
        for address, thoughts in self.live.items():
            journal = self.journal(address.project)
            stored = journal.contents(address)[1].thoughts
            assert [replace(each, id="", timestamp="") for each in stored] == thoughts
            entries = journal.transcript(address).entries
            assert [entry.superseded_by for entry in entries] == superseded_by(thoughts)
            branches = dict.fromkeys(each.branch for each in thoughts[-WINDOW:] if each.branch)
            assert journal.page(address, Paging(window=WINDOW)).branches == list(branches)


def test_the_store_agrees_with_the_model(new_store):
    brief = settings(max_examples=30, stateful_step_count=20)
    run_state_machine_as_test(lambda: Machine(new_store), settings=brief)
