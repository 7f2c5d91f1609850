"""A session's state and conclusion, and a person's word on them."""

import json

import pytest

from tests.hosts.test_hooks import prompted, started
from tests.support import commit, listed, load, output, run
from thinkserver.thinking.recording.writing import free_name

PROBLEM = "Why does the nightly invoice export to the warehouse time out?"


@pytest.fixture
def host(start):
    return start("--toolsets", "core,planning")


def states():
    return {name: (row["state"], row["replacedBy"]) for name, row in listed().items()}


def test_a_session_that_ends_on_a_rejected_branch_is_unfinished_everywhere(host):
    host.think("Pick a walrus.", sessionId="s")
    host.think(
        "No.", 2, sessionId="s", branchId="b", branchStatus="rejected", nextThoughtNeeded=False
    )
    assert (listed()["s"]["state"], listed()["s"]["conclusion"]) == ("unfinished", None)
    views = [output("show", "--format", it) for it in ("text", "markdown", "mermaid", "html")]
    views += [output("sessions"), output("search", "walrus"), host.text("resume_thinking")]
    assert [("unfinished" in it, "in progress" in it) for it in views] == [(True, False)] * 7


def test_revising_the_first_step_keeps_the_title(host):
    host.think("Which queue do we use?", sessionId="s")
    host.think("Correction: there are two.", 2, sessionId="s", revisesThought=1)
    assert listed()["s"]["title"] == "Which queue do we use?"


@pytest.mark.parametrize("restarts", [False, True])
def test_two_problems_under_one_name_both_stay(start, restarts):
    def think(host, conversation, text, number):
        more = {"conversation": conversation} if conversation else {}
        return host.think(text, number, sessionId="plan", nextThoughtNeeded=number < 2, **more)

    one, two = ("", "") if restarts else ("a", "b")
    host = start()
    think(host, one, "Pick a queue.", 1)
    if restarts:
        think(host, one, "Use SQS.", 2)
    assert think(host, two, "Pick a layout.", 1)["sessionId"] == "plan-2"
    if not restarts:
        assert think(host, one, "Use SQS.", 2)["sessionId"] == "plan"
    assert think(start(), two, "Use flexbox.", 2)["sessionId"] == "plan-2"
    assert {name: (row["title"], row["conclusion"]) for name, row in listed().items()} == {
        "plan": ("Pick a queue.", "Use SQS."),
        "plan-2": ("Pick a layout.", "Use flexbox."),
    }


def test_problems_under_one_name_are_numbered_in_order(host):
    names = [
        host.think(f"Problem {number}.", sessionId="plan", nextThoughtNeeded=False)["sessionId"]
        for number in range(1, 11)
    ]
    assert names == ["plan", *(f"plan-{number}" for number in range(2, 11))]


@pytest.mark.parametrize("erased", [(), (3,), (2,), (4096,), range(3, 5000, 2)])
def test_a_free_name_takes_few_tries_however_many_are_taken(erased):
    taken = {"plan", *(f"plan-{number}" for number in set(range(2, 5001)) - set(erased))}
    tried = []
    name = free_name("plan", "", lambda it: tried.append(it) or it in taken)
    assert name in set(tried) - taken
    assert len(tried) < 30


def test_a_decision_stays_replaced_while_any_successor_stands(host):
    for name, old in (("a", None), ("b", "a"), ("twin", "a"), ("c", "b")):
        host.decide(name, "Which?", "This.", replaces=old)
    host.data("clear_thinking_history", session_id="twin")
    output("delete", "b", "--yes")
    assert states() == {"a": ("replaced", "c"), "c": ("concluded", None)}
    host.data("clear_thinking_history", session_id="c")
    host.decide("c", "Another thing", "Under the same name.")
    assert states()["a"] == ("concluded", None)
    output("restore", "c")
    assert states()["a"] == ("replaced", "c-restored")


def test_what_was_rejected_stays_so_until_a_successor_takes_it_up(host):
    host.think(PROBLEM, sessionId="old")
    for number, name in enumerate(("more-workers", "nightly-cache"), 2):
        host.think(
            f"Not {name}: it floods.",
            number,
            sessionId="old",
            branchId=name,
            branchStatus="rejected",
        )
    host.think("Upload the invoice export later.", 4, sessionId="old", nextThoughtNeeded=False)
    host.decide("new", "Once more", "Use a nightly cache.", replaces="old")
    for text in (host.text("resume_thinking", sessionId="new"), host.think(PROBLEM)["related"]):
        assert text.startswith("new · ")
        assert "Rejected more-workers (in old): Not more-workers: it floods." in text
        assert "Rejected nightly-cache" not in text


def test_a_conclusion_names_the_standing_decision_on_the_same_thing(host):
    host.decide("first", PROBLEM, "Upload the invoice export to the warehouse after the commit.")
    host.think(PROBLEM, sessionId="second")
    answer = {"sessionId": "second", "nextThoughtNeeded": False}
    related = host.think("Upload the invoice export in parts.", 2, **answer)["related"]
    assert related.startswith("first · ")
    assert related.endswith('no longer holds, send your conclusion again with replaces "first".')
    assert host.think(PROBLEM, sessionId="third")["related"].startswith("second · ")
    host.data("clear_thinking_history", session_id="third")
    assert "related" not in host.think("Upload it in parts.", 2, replaces="first", **answer)
    (tool, *_) = host.result("tools/list")["tools"]
    assert {"replaces", "branchStatus"} <= set(tool["description"].split())


def test_a_note_is_a_decision_with_an_author(host, project):
    commit(project, {"src/a.py": "", "src/b.py": ""})
    host.decide("old", "Tabs?", "Tabs.")
    flags = "--title", "Indents", "--file", "a.py", "--replaces", "old"
    name = output("note", "Spaces, in src/b.py too.", *flags, cwd=project / "src").strip()
    row = listed()[name]
    assert (row["state"], row["title"], row["files"]) == (
        "concluded",
        "Indents",
        ["src/a.py", "src/b.py"],
    )
    assert f"by {row['author']}" in output("why", "src/a.py")
    assert states()["old"] == ("replaced", name)


def test_conclude_finishes_or_corrects_and_destroys_nothing(host):
    host.think("Open", sessionId="open")
    host.decide("done", "Which queue?", "Done")
    for name in ("open", "done"):
        output("conclude", name, "Use SQS.")
        assert (listed()[name]["state"], listed()[name]["conclusion"]) == ("concluded", "Use SQS.")
    *_, old, new = json.loads(output("export", "done"))["thoughts"]
    assert (old["thought"], bool(new["author"])) == ("Done", True)
    assert "#2 superseded by #3\n#3 Conclusion: " in host.text("resume_thinking", sessionId="done")


def test_a_retired_decision_reads_as_retired_and_travels_so(host, tmp_path):
    host.decide("old", "Which walrus?", "That one.")
    host.decide("new", "Which now?", "This one.")
    output("retire", "old", "--by", "new")
    for text in (
        output("sessions"),
        output("search", "walrus"),
        host.text("resume_thinking", sessionId="old"),
    ):
        assert "retired, replaced by new" in text
    assert "retired by " in output("show", "old")
    output("copy", "--to", tmp_path / "other")
    assert listed("--storage-dir", tmp_path / "other")["old"]["state"] == "retired"
    output("import", "-", "--session", "again", stdin=output("export", "old"))
    assert states()["again"] == ("retired", "new")
    output("retire", "old", "--undo")
    assert states()["old"] == ("concluded", None)
    assert len(json.loads(output("export", "old"))["retirements"]) == 2


def test_retiring_a_successor_revives_nothing_and_erasing_it_does(host):
    host.decide("old", PROBLEM, "Run eight workers.")
    host.decide("new", "Which now?", "One query: workers overloaded it.", replaces="old")
    output("retire", "new")
    assert (states()["old"], started(), prompted(PROBLEM)) == (("replaced", "new"), None, None)
    output("delete", "new", "--yes")
    assert "eight workers" in prompted(PROBLEM)


def test_a_line_does_not_say_a_notes_first_sentence_twice(host):
    output("note", f"Use Redis for it. {PROBLEM}")
    output("note", "Keep the queue in order.", "--title", "Ordering")
    told = started()
    assert (told.count("Use Redis for it."), told.count("Ordering")) == (1, 1)


def test_a_corrected_note_is_told_without_its_old_text(host):
    for title in (), ("--title", "Use Redis for the invoice export"):
        name = output("note", f"Use Redis. {PROBLEM}", *title).strip()
        output("conclude", name, f"Use Postgres. {PROBLEM}")
        told = [
            started(),
            prompted(PROBLEM, session_id=name),
            host.text("resume_thinking", sessionId=name),
        ]
        assert [("Postgres" in it, "Redis" in it) for it in told] == [(True, False)] * 3
        output("delete", name, "--yes")


@pytest.mark.parametrize("concludes", [True, False])
@pytest.mark.parametrize("branch", ["redis", "cache-server"])
def test_a_line_leaves_out_the_rejection_that_a_correction_overruled(host, branch, concludes):
    host.think(PROBLEM, sessionId="s")
    for number, (name, verdict) in enumerate([(branch, "Redis is heavy."), ("cron", "Late.")], 2):
        fork = {"branchId": name, "branchFromThought": 1, "branchStatus": "rejected"}
        host.think(verdict, number, sessionId="s", **fork)
    host.think("Use a table, not cron.", 4, sessionId="s", nextThoughtNeeded=not concludes)
    assert f"Rejected {branch}" in prompted(PROBLEM, session_id="before")
    output("conclude", "s", "Use Redis after all.")
    line = prompted(PROBLEM, session_id="after")
    assert ("after all" in line, "heavy" in line, "Rejected cron" in line) == (True, False, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["note", " "], "text is empty"),
        (["note", "x", "--replaces", "nope"], 'no session "nope"'),
        (["note", "x", "--file", "missing.py"], "missing.py is not a file"),
        (["note", "x", "--file", "/etc/hosts"], "not in this project"),
        (["conclude", "nope", "x"], 'no session "nope"'),
        (["conclude", "s", ""], "text is empty"),
        (["retire", "s", "--by", "nope"], 'no session "nope"'),
        (["retire", "s", "--by", "s"], "its own place"),
        (["retire", "s", "--undo"], "is not retired"),
        (["retire", "s", "--undo", "--by", "s"], "not allowed with"),
    ],
)
def test_a_bad_id_or_flag_changes_nothing(project, arguments, cause):
    load("s", "One")
    before, done = listed(), run(*arguments)
    assert (done.returncode > 0, cause in done.stderr, listed()) == (True, True, before)


def test_times_that_a_person_reads_are_local(project):
    load("s", "A walrus", timestamp="2026-03-02T23:30:00Z")
    tokyo = {"TZ": "JST-9"}
    assert "2026-03-03 08:30" in output("sessions", env=tokyo)
    for command in (["show"], ["search", "walrus"]):
        assert "2026-03-03" in output(*command, env=tokyo)
    assert listed(env=tokyo)["s"]["updated"] == "2026-03-02T23:30:00Z"
