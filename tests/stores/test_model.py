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

from thinkserver.thinking import corrections
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import Address, Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.reading.paging import Paging
from thinkserver.thinking.recording import removal
from thinkserver.thinking.recording.steps import Step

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
    """The rules at the top of outline.py, by brute force."""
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


def state_and_conclusion(thoughts):
    """The rules at the top of model/standing.py, by brute force."""
    verdicts = {it.side_branch: it.branch_status for it in thoughts if it.branch_status}
    standing = [
        (position, thought)
        for position, (thought, later) in enumerate(
            zip(thoughts, superseded_by(thoughts), strict=True), 1
        )
        if not (later or (thought.side_branch and verdicts.get(thought.side_branch) == "rejected"))
    ]
    conclusion = max((position for position, it in standing if it.concludes), default=None)
    return "concluded" if standing and standing[-1][1].concludes else "unfinished", conclusion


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
            self.journal(address.project).record(
                Step([replace(thought)], address.name, by_numbers=False)
            )
            self.live.setdefault(address, []).append(thought)

    @rule(address=ADDRESS, thoughts=st.lists(THOUGHT, max_size=6))
    def replace_session(self, address, thoughts):
        old = self.live.pop(address, None)
        self.trash += [(address, old)] if old and self.has_trash else []
        self.journal(address.project).load(
            address.name, Contents(list(map(replace, thoughts))), "replace"
        )
        self.live |= {address: thoughts} if thoughts else {}

    @precondition(lambda self: self.trash)
    @rule()
    def restore_or_erase(self):
        address, thoughts = self.trash.pop()
        journal = self.journal(address.project)
        copy = max(journal.sessions(trashed=True, name=address.name), key=lambda it: it.key)
        if address in self.live:
            journal.erase([copy])
            journal.scrub()
        else:
            with journal.edit() as edit:
                removal.restore(edit, copy)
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
        assert {session.address for session in sessions(everywhere=True)} == self.live.keys()
        assert len(sessions(everywhere=True, trashed=True)) == len(self.trash)
        for address, thoughts in self.live.items():
            journal = self.journal(address.project)
            stored = journal.contents(address)[1].thoughts
            assert [replace(each, id="", timestamp="") for each in stored] == thoughts
            entries = journal.transcript(address).entries
            assert [entry.superseded_by for entry in entries] == superseded_by(thoughts)
            standing = journal.session(address).standing
            assert (standing.state, standing.conclusion) == state_and_conclusion(thoughts)
            branches = dict.fromkeys(each.branch for each in thoughts[-WINDOW:] if each.branch)
            assert journal.page(address, Paging(window=WINDOW)).branches == list(branches)


def test_the_store_agrees_with_the_model(new_store):
    brief = settings(max_examples=30, stateful_step_count=20)
    run_state_machine_as_test(lambda: Machine(new_store), settings=brief)


class Links(RuleBasedStateMachine):
    """Sessions are numbered, and a higher one replaces a lower one, so links form no circle."""

    def __init__(self, new_store):
        super().__init__()
        self.store, self.has_trash = new_store(), new_store.has_trash
        self.journal = Journal(self.store, Scope(Project("p"), "someone"))
        self.count, self.links = 0, set()
        self.live, self.trashed, self.concluded, self.retired = set(), set(), set(), set()

    def teardown(self):
        self.store.close()

    def pick(self, data, among):
        return data.draw(st.sampled_from(sorted(among)))

    def think(self, number, concludes, replaces=None):
        thought = Thought("Text", 2, 2, not concludes)
        self.journal.record(Step([thought], str(number), None, replaces and str(replaces), False))
        self.concluded |= {number} if concludes else set()
        self.links |= {(replaces, number)} if replaces else set()

    @rule(data=st.data(), concludes=st.booleans())
    def begin(self, data, concludes):
        self.count += 1
        self.think(self.count, concludes, self.pick(data, self.live) if self.live else None)
        self.live.add(self.count)

    @precondition(lambda self: self.live)
    @rule(data=st.data())
    def conclude_and_replace_another(self, data):
        number = self.pick(data, self.live)
        self.think(
            number, True, self.pick(data, {0, *(it for it in self.live if it < number)}) or None
        )

    @precondition(lambda self: self.live)
    @rule(data=st.data())
    def retire_or_reinstate(self, data):
        number = self.pick(data, self.live)
        change = corrections.reinstate if number in self.retired else corrections.retire
        change(self.journal, str(number))
        self.retired ^= {number}

    @precondition(lambda self: self.live)
    @rule(data=st.data(), for_good=st.booleans())
    def clear_or_erase(self, data, for_good):
        number = self.pick(data, self.live)
        if for_good:
            self.journal.erase([self.journal.session(str(number))])
        else:
            self.journal.clear(Address("p", str(number)))
            self.trashed |= {number} if self.has_trash else set()
        self.live.remove(number)

    @precondition(lambda self: self.trashed)
    @rule(data=st.data())
    def restore(self, data):
        number = self.pick(data, self.trashed)
        (session,) = self.journal.sessions(trashed=True, name=str(number))
        with self.journal.edit() as edit:
            removal.restore(edit, session)
        self.trashed.remove(number)
        self.live.add(number)

    def successors(self, number):
        """Those that stand."""
        direct = {new for old, new in self.links if old == number and new in self.concluded}
        further = set().union(*map(self.successors, direct))
        return further | (direct & self.live)

    @invariant()
    def states_agree(self):
        for decision in self.journal.decisions():
            number = int(decision.id)
            successors = self.successors(number)
            state = "concluded" if number in self.concluded else "unfinished"
            state = "retired" if number in self.retired else "replaced" if successors else state
            last = [it for it in successors if not self.successors(it)]
            newest = str(max(last, key=lambda it: (it not in self.retired, it))) if last else None
            assert (decision.session.state, decision.replaced_by) == (state, newest)
            assert decision.session in self.journal.sessions(state=state)


def test_states_and_links_agree_with_the_model(new_store):
    brief = settings(max_examples=25, stateful_step_count=25)
    run_state_machine_as_test(lambda: Links(new_store), settings=brief)
