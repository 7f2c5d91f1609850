"""The store against a model made of lists."""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from msgspec.structs import replace

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.store import Store
from thinkserver.thinking.thought import Thought

WORDS = ["apple", "birch", "cedar"]
WINDOW = 3
NUMBER = st.integers(1, 3)
PLACE = st.tuples(st.sampled_from("pq"), st.sampled_from("st"))
THOUGHT = st.builds(
    Thought,
    st.sampled_from(WORDS),
    NUMBER,
    NUMBER,
    revises=st.none() | NUMBER,
    branch=st.sampled_from([None, None, "x", "y"]),
    branch_status=st.sampled_from([None, None, "adopted", "rejected"]),
)


def superseded_by(thoughts):
    """Every branch here comes from the main line."""
    statuses = {
        each.branch: each.branch_status for each in thoughts if each.branch and each.branch_status
    }
    verdicts = [None] * len(thoughts)
    for index, reviser in enumerate(thoughts):
        numbered = [at for at in range(index) if thoughts[at].number == reviser.revises]
        own = [at for at in numbered if thoughts[at].branch == reviser.branch]
        inherited = [at for at in numbered if thoughts[at].branch is None]
        if own or (inherited and statuses.get(reviser.branch) == "adopted"):
            verdicts[(own or inherited)[-1]] = index + 1
    return verdicts


class UndoneError(Exception):
    pass


class StoreMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.store = Store(Path(self.folder.name))
        self.live = {}
        self.trash = {}

    def teardown(self):
        self.store.close()
        self.folder.cleanup()

    def journal(self, project):
        return Journal(self.store, project, WINDOW)

    @rule(appends=st.lists(st.tuples(PLACE, THOUGHT), min_size=1, max_size=5), undo=st.booleans())
    def append_in_a_batch(self, appends, undo):
        try:
            with self.store.batch():
                for (project, name), thought in appends:
                    with self.store.transaction("append"):
                        self.journal(project).append(name, replace(thought))
                if undo:
                    raise UndoneError
        except UndoneError:
            return
        for place, thought in appends:
            self.live.setdefault(place, []).append(thought)

    @rule(place=PLACE, thoughts=st.lists(THOUGHT, max_size=4))
    def replace_session(self, place, thoughts):
        if old := self.store.session(*place):
            self.trash[old.token] = self.live.pop(place)
        self.journal(place[0]).replace(place[1], [replace(each) for each in thoughts])
        if thoughts:
            self.live[place] = thoughts

    @precondition(lambda self: self.trash)
    @rule(erase=st.booleans())
    def restore_or_erase(self, erase):
        session = self.store.sessions(None, trashed=True)[0]
        thoughts, place = self.trash.pop(session.token), (session.project, session.name)
        if erase or place in self.live:
            self.store.erase([session])
        else:
            self.store.restore(session, session.name)
            self.live[place] = thoughts

    @rule()
    def restart(self):
        self.store.close()

    @rule(word=st.sampled_from(WORDS), project=st.sampled_from("pq"))
    def search(self, word, project):
        found = {
            (s.name, entry.position) for s, entry in self.store.search([word], project, None, 999)
        }
        assert found == {
            (name, position)
            for (owner, name), thoughts in self.live.items()
            for position, thought in enumerate(thoughts, 1)
            if owner == project and thought.text == word
        }

    @invariant()
    def sessions_agree(self):
        sessions = {(each.project, each.name): each for each in self.store.sessions(None)}
        assert sessions.keys() == self.live.keys()
        assert {each.token for each in self.store.sessions(None, trashed=True)} == self.trash.keys()
        for place, thoughts in self.live.items():
            session = sessions[place]
            entries = list(self.store.entries(session))
            assert [replace(each.thought, id="", timestamp="") for each in entries] == thoughts
            assert [each.superseded_by for each in entries] == superseded_by(thoughts)
            branches = list(
                dict.fromkeys(each.branch for each in thoughts[-WINDOW:] if each.branch)
            )
            tally = self.journal(place[0]).tally(session.key, session.last, forked_only=False)
            assert tally == (len(thoughts[-WINDOW:]), branches)


TestStore = StoreMachine.TestCase
TestStore.settings = settings(max_examples=40, stateful_step_count=20)
