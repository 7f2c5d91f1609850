"""What `thinking/model/store.py` promises, against every engine."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from thinkserver.thinking import corrections
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE as DEADLINE
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.project import Checkout, Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import About, Address, Contents, LinkEnd, Retirement
from thinkserver.thinking.model.store import ConversationKey, Mention, Row, SessionQuery
from thinkserver.thinking.model.thought import Recommendation, Thought
from thinkserver.thinking.recording.steps import Step
from thinkserver.thinking.text.wording import visible

ODD = "a\0b \\0 \\x00 %_ 'q' \"é\" 😀"


@pytest.fixture
def store(new_store):
    return new_store()


def journal(store, project="p", **scope):
    return Journal(store, Scope(Project(project), **scope))


def add(store, name, *texts, project="p", concluded=False, about=None, **scope):
    thoughts = [Thought(text, at, len(texts) + (not concluded)) for at, text in enumerate(texts, 1)]
    contents = Contents(thoughts, about or About())
    return journal(store, project, **scope).load(name, contents).after


def names(store, **narrowing):
    with store.read(DEADLINE) as reader:
        return [session.name for session in reader.sessions(SessionQuery(**narrowing))]


def whole(store, *projects):
    with store.read(DEADLINE) as reader:
        return tuple(checkout.repository for checkout in reader.checkouts(projects))


def test_every_text_comes_back_as_it_was_sent(store):
    plan = [Recommendation(ODD, suggested_inputs={ODD: ODD})]
    thought = Thought(ODD, 2**53 - 1, 1, branch=ODD, tags=(ODD,), recommended_tools=plan, id=ODD)
    about = About(ODD, ODD, "abc123", ODD, (Retirement(ODD, ODD, undoes=True),))
    thought.timestamp, thought.author = "2020-01-01T00:00:00+02:00", ODD
    mine = journal(store, ODD, user=ODD, conversation=ODD)
    mine.load(ODD, Contents([replace(thought)], about, (ODD,)))
    session, contents = mine.contents(ODD)
    assert (session.project, session.name, session.conversation) == (ODD, ODD, ODD)
    assert contents == Contents([thought], about, (ODD,), session.token)
    assert mine.sessions(written_by=mine.scope.conversation_key) == {session: ODD}
    assert [hit.entry.thought.text for hit in mine.search("é", 5)] == [visible(ODD)]


def test_a_failed_transaction_leaves_nothing(store):
    session = add(store, "s", "one")

    def fail_halfway():
        with store.write(DEADLINE) as writer:
            row = Row(2, Thought("two", 2, 2, timestamp="2020-01-01"))
            writer.append(*writer.tails(Address("p", "s")), [row])
            writer.describe(session.key, About(title="changed"))
            assert len(writer.rows(session.key, 1, 9)) == 2
            raise KeyError

    with pytest.raises(KeyError):
        fail_halfway()
    assert journal(store).session("s") == session


def test_sessions_are_narrowed_and_come_latest_first(store):
    first = add(store, "Plan-A", "one", user="ann", conversation="c")
    add(store, "done", "one", concluded=True, user="bob", conversation="c")
    journal(store).load("old", Contents([Thought("one", 1, 1)], replaced_by=LinkEnd("done")))
    add(store, "far", "one", project="q")
    assert names(store) == ["far", "old", "done", "Plan-A"]
    add(store, "Plan-A", "two")
    (latest,) = journal(store).sessions(limit=1)
    assert (latest.name, latest.first, latest.last) == ("Plan-A", 1, 2)
    for narrowing, wanted in [
        ({"project": "q"}, ["far"]),
        ({"within": whole(store, "p"), "limit": 2}, ["Plan-A", "old"]),
        ({"within": whole(store, "p", "q"), "before": latest.recency, "limit": 2}, ["far", "old"]),
        ({"keys": [first.key]}, ["Plan-A"]),
        ({"keys": []}, []),
        ({"within": ()}, []),
        ({"tokens": [first.token]}, ["Plan-A"]),
        ({"name": "plan-a"}, []),
        ({"prefix": "pLAN"}, ["Plan-A"]),
        ({"prefix": "%"}, []),
        ({"folded_name": "plana"}, ["Plan-A"]),
        ({"author": "bob"}, ["done"]),
        ({"written_by": ConversationKey("ann", "c")}, ["Plan-A"]),
        ({"states": ["concluded"]}, ["done"]),
        ({"states": ["unfinished"]}, ["Plan-A", "far"]),
        ({"states": ["replaced"]}, ["old"]),
    ]:
        assert names(store, **narrowing) == wanted, narrowing
    assert journal(store).projects() == {"p": 3, "q": 1}


def test_a_conversations_sessions_are_in_the_order_of_its_own_writes(store):
    for name, conversation in (("a", "c"), ("b", "c"), ("a", "other")):
        add(store, name, "text", conversation=conversation)
    assert names(store, written_by=ConversationKey("", "c")) == ["b", "a"]


def test_a_checkout_is_found_by_any_of_its_ties(store):
    with store.write(DEADLINE) as writer:
        repository = writer.create_repository()
        writer.save_checkout(Checkout("q", "origin", "/main", "id", repository=repository))
        (stored,) = writer.checkouts(["q"])
        writer.save_checkout(moved := replace(stored, origin="moved"))
        found = [writer.checkouts([tie]) for tie in ("origin", "moved", "/main", "id")]
        assert found == [[], [moved], [moved], [moved]]
        assert writer.repositories() == (repository,)


def test_a_conversation_is_kept_until_it_is_forgotten_or_its_session_erased(store):
    key, other = ConversationKey("", "c"), ConversationKey("ann", "c")
    one, two = add(store, "one", "text", conversation="c"), add(store, "two", "text")

    def save():
        with store.write(DEADLINE) as writer:
            writer.conversation(key)
            writer.save_conversation(key, "[]")
            writer.save_told(key, [one.key], anew=True)
            writer.save_told(key, [two.key], anew=False)

    def kept(of=key):
        with store.read(DEADLINE) as reader:
            return reader.conversation(of), reader.told(of)

    save()
    assert (kept(), kept(other)) == (("[]", {one.key, two.key}), (None, set()))
    assert journal(store).session("two").recalled_at
    with store.write(DEADLINE) as writer:
        writer.forget_conversations("9999")
    assert kept() == (None, set())
    save()
    journal(store).erase([journal(store).session("one")])
    assert kept() == (None, {two.key})


def test_mentions(store):
    key = add(store, "s", "one").key
    named = [Mention(key, path, True) for path in ("a/b.py", "ab.py")] + [
        Mention(key, "c.py", False)
    ]
    home = whole(store, "p")
    with store.write(DEADLINE) as writer:
        writer.add_mentions(named)
        writer.add_mentions(named)
        assert writer.mentions(key) == named
        assert set(writer.mentions_near("a", home)) == {named[0], named[2]}
        assert set(writer.mentions_near("", home)) == set(named)
        assert writer.mentions_near("", (0,)) == []
        writer.drop_unresolved(key, ["c.py", "ab.py"])
        assert writer.mentions(key) == named[:2]


def test_ids_are_never_used_again(store):
    def serials(session):
        with store.read(DEADLINE) as reader:
            return [row.serial for row in reader.rows(session.key, 1, 9)]

    add(store, "kept", "one")
    gone = add(store, "gone", "one", "two")
    before = serials(gone)
    journal(store).erase([gone])
    journal(store).scrub()
    new = add(store, "gone", "one", "two")
    assert new.key > gone.key
    assert max(before) < serials(new)[0] < serials(new)[1]


def test_the_version_changes_with_everything(store):
    mine = journal(store)
    changes = [
        lambda: add(store, "s", "one"),
        lambda: add(store, "s", "two"),
        lambda: corrections.rename(mine, "s", "A title"),
        lambda: add(store, "t", "one"),
        lambda: mine.clear(Address("p", "s")),
        lambda: mine.erase([mine.session("t")]),
    ]
    versions = [mine.version()]
    for change in changes:
        change()
        versions += [mine.version()]
        assert mine.version() == versions[-1]
    assert len(set(versions)) == len(versions)


def test_following_the_cursor_misses_nothing_also_after_an_erasure(store):
    mine = journal(store)
    add(store, "old", "before")
    _, cursor, _ = mine.recorded_after(None)
    mine.erase([mine.session("old")])
    add(store, "s", *map(str, range(600)))
    add(store, "s", "elsewhere", project="q")
    texts, more = [], True
    while more:
        found, cursor, more = mine.recorded_after(cursor)
        texts += [entry.thought.text for _, entry in found]
    assert texts == list(map(str, range(600)))


def test_the_word_index_follows_the_store(store):
    def holding(*terms, limit=9, session=None):
        with store.words(whole(store, "p"), DEADLINE) as index:
            return next(iter(index.holding([terms], limit, session)))

    assert holding("red") == []
    one = add(store, "one", "red fox", "red hen").key
    add(store, "far", "red", project="q")
    assert holding("red") == [(one, 2), (one, 1)]
    two = add(store, "two", "red fox")
    add(store, "one", "red owl")
    assert holding("red", limit=2) == [(two.key, 1), (one, 3)]
    assert holding("red", "fox", session=one) == [(one, 1)]
    for title in ("Pink", "Blue"):
        corrections.rename(journal(store), "one", title)
        assert holding(title.lower()) == [(one, 0)]
    assert holding("pink") == []
    journal(store).erase([two])
    journal(store).scrub()
    add(store, "one", "fox")
    assert holding("fox") == [(one, 4), (one, 1)]
    with store.words(whole(store, "p"), DEADLINE) as index:
        size = index.size()
        assert (size.sessions, size.thoughts, size.terms) == (1, 4, 9)
        assert index.session_lengths([one, two.key]) == {one: 9}
        assert index.documents([(one, 2), (one, 9)]) == {(one, 2): "red hen"}


def test_writers_that_race_lose_nothing(store):
    def write(writer):
        for number in range(1, 21):
            journal(store).record(
                Step([Thought(f"{writer}/{number}", number, 20)], "s", by_numbers=False)
            )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert len({thought.text for thought in journal(store).contents("s")[1].thoughts}) == 80


def test_a_wait_for_a_writer_ends_when_the_caller_cancels(store):
    add(store, "s", "one")
    cancelled = threading.Event()
    waiting = journal(store).seen_by(Scope(Project("p")), Deadline(cancelled.is_set, 600))
    with ThreadPoolExecutor(1) as pool, store.write(DEADLINE) as writer:
        writer.tails(Address("p", "s"))
        call = pool.submit(waiting.record, Step([Thought("two", 2, 2)], "s", by_numbers=False))
        cancelled.set()
        with pytest.raises(StoreError, match="not recorded: the call was cancelled"):
            call.result()


def test_a_read_is_one_snapshot_beside_writes(store, new_store):
    if not new_store.has_trash:
        pytest.skip("in memory, reads and writes take turns")
    session = add(store, "s", "one", "two")
    with store.read(DEADLINE) as reader:
        assert len(reader.rows(session.key, 1, 1)) == 1
        journal(store).erase([session])
        add(store, "other", "three", "four")
        assert [row.thought.text for row in reader.rows(session.key, 1, 9)] == ["one", "two"]
    with store.write(DEADLINE) as writer:
        writer.tails(Address("p", "other"))
        assert [hit.entry.thought.text for hit in journal(store).search("four", 5)] == ["four"]
