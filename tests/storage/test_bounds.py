"""Work that is linear, and sizes that have a limit."""

import json
import sqlite3

import pytest

from tests.support import run, step
from thinkserver.stores.sqlite.memory_store import MemoryStore
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.recall.moment import Moment
from thinkserver.thinking.recording.steps import Step


@pytest.fixture
def work(monkeypatch):
    """Counts the hundreds of instructions that SQLite runs, which no busy machine changes."""
    connect, ticks = sqlite3.connect, []

    def counting(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_progress_handler(lambda: ticks.append(1), 100)
        return db

    def measure(action):
        ticks.clear()
        action()
        return len(ticks)

    monkeypatch.setattr(sqlite3, "connect", counting)
    return measure


def new_journal(**limits):
    return Journal(MemoryStore(**limits), Scope(Project("p")))


def forks(count, *, nested):
    return [Thought("Root", 1, 1)] + [
        Thought("Fork", n, n + 1, branch=f"b{n}", branch_from=n - 1 if nested else 1)
        for n in range(2, count + 2)
    ]


@pytest.mark.parametrize("nested", [False, True])
def test_forks_import_revise_and_resume_in_linear_work(work, nested):
    def costs(count):
        journal, last = new_journal(), f"b{count + 1}"
        revision = Step([Thought("Better", 9, 9, revises=2, branch=last)], "s", by_numbers=False)
        return [
            work(lambda: journal.load("s", Contents(forks(count, nested=nested)))),
            work(lambda: journal.record(revision)),
            work(lambda: journal.resume("s", 10 * count)),
        ]

    assert all(large < 5 * small + 10 for small, large in zip(costs(500), costs(2000), strict=True))


def test_a_revision_reaches_through_thousands_of_nested_branches():
    journal = new_journal()
    journal.load("s", Contents(forks(3000, nested=True)))
    revision = Thought("Better", 9, 9, revises=2, branch="b3001", branch_status="adopted")
    journal.record(Step([revision], "s", by_numbers=False))
    assert journal.transcript("s").entries[1].superseded_by == 3002


def test_a_common_word_costs_the_same_in_a_larger_repository(work):
    def cost(sessions):
        journal = new_journal()
        for name in range(sessions):
            journal.load(str(name), Contents([Thought(f"common {n}", n, 50) for n in range(1, 51)]))
        journal.search("common", 5)
        asking = journal.seen_by(Scope(Project("p"), conversation="c"))
        prompt = Moment("prompt", "common word")
        return work(lambda: (journal.search("common", 5), asking.recall(prompt)))

    assert cost(300) < 1.5 * cost(30)


def test_memory_has_a_limit_in_bytes():
    journal = new_journal(max_bytes=2**20)
    for name in ["a", "b", *"c" * 20]:
        journal.record(Step([Thought("x" * 100_000, 2, 9)], name, by_numbers=False))
    (session,) = journal.sessions()
    assert (session.name, session.last) == ("c", 20)
    assert 5 < session.count < 11


def test_memory_keeps_a_window_of_unnamed_sessions_whoever_began_them():
    journal = new_journal(window=3)
    journal.record(Step([Thought("Named", 1, 9)], "named", by_numbers=False))
    for client in range(10):
        journal.record(Step([Thought(f"Client {client}", 1, 9)]))
    titles = [decision.title for decision in journal.decisions()]
    assert titles == ["Client 9", "Client 8", "Client 7", "Named"]


def test_a_history_and_a_resource_have_limits_in_bytes(start):
    host = start("--toolsets", "all", env={"DISABLE_THOUGHT_LOGGING": "1"})
    for number in range(1, 11):
        host.think("x" * 900_000, number)
    history = host.data("get_thinking_history")
    assert [each["thought_number"] for each in history["thoughts"]] == [9, 10]
    assert "limit of 2 MiB" in history["warning"]
    assert len(host.data("get_thinking_history", include_full_thoughts=False)["thoughts"]) == 10
    refusal = host.request("resources/read", uri="thinkserver://sessions/default")["error"]
    assert "limit of 8 MiB" in refusal["message"]


def test_an_import_past_the_limit_is_refused(project, storage):
    with (project / "huge.json").open("wb") as file:
        file.truncate(2**30 + 1)
    assert "limit of 1,024 MiB" in run("import", "huge.json").stderr
    assert not storage.exists()


@pytest.mark.needs("limits")
def test_an_import_past_the_memory_is_refused(project, storage):
    import resource

    (project / "large.json").write_text(json.dumps([step("x" * 10_000)] * 6000))

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (200 * 2**20,) * 2)

    done = run("import", "large.json", preexec_fn=cap)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "not enough memory" in done.stderr
    assert not storage.exists()


def test_a_step_in_a_conversation_does_not_reread_it(work):
    def cost_after(count):
        journal = new_journal()
        journal = journal.seen_by(Scope(Project("p"), conversation="c"))
        for number in range(count):
            journal.record(Step([Thought(f"Text {number}", number % 20 + 1, 20)]))
        steps = [Step([Thought("On", number, 20)]) for number in range(3, 20)]
        return work(lambda: list(map(journal.record, steps)))

    assert cost_after(202) < 1.5 * cost_after(2)
