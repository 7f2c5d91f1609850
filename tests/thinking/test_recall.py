"""What a conversation is told with a prompt, a read and an edit, and whose its edits are."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.support import commit, git, output, run
from thinkserver.app import journal_for
from thinkserver.thinking import corrections
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import About, Contents
from thinkserver.thinking.model.store import ConversationKey
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects import programs, source
from thinkserver.thinking.projects.locating import project_around
from thinkserver.thinking.recall import listener
from thinkserver.thinking.recall.moment import Moment
from thinkserver.thinking.recording.steps import Step
from thinkserver.thinking.text import definitions, fingerprints, function_words
from thinkserver.toolsets.options import Options

PROBLEM = "Why does the nightly invoice export to the warehouse time out?"
ANSWER = "Load the customers in one query, with `prefetch_customers`, as #3403 asks."
CODE = "def export(orders):\n    customers = load_all(orders)\n    return rows_of(customers)\n"
LINE = "    customers = load_all(orders)\n"
VAGUE = "Add a currency column to the invoice rows"
FILLER = "pass\n" * 200
NOISE = "".join(f"10:00:{n:02} worker{n} heartbeat acknowledged peer{n}\n" for n in range(60))


class Agent:
    """Each moment gets a journal of its own, as each hook may be a process of its own."""

    def __init__(self, project, storage, conversation, **scope):
        self.project, self._scope = project, scope | {"conversation": conversation}
        url = os.environ.get("THINKSERVER_STORE")
        self._options = Options(
            toolsets=("core",), project=project_around(project), storage_dir=storage, store=url
        )

    def ask(self, method, *arguments):
        with closing(journal_for(self._options)) as journal:
            seen = journal.seen_by(replace(journal.scope, **self._scope))
            return (method if callable(method) else getattr(type(seen), method))(seen, *arguments)

    def decide(self, name, *texts, replaces=None):
        for number, text in enumerate(texts, 1):
            self.ask("record", Step([Thought(text, number, len(texts))], name, None, replaces))

    def given(self, kind, text="", **more):
        return [it.id for it in self.ask("recall", Moment(kind, text, **more)).decisions]

    def edit(self, old, new, path="export.py"):
        file = self.project / path
        file.write_text(file.read_text().replace(old, new) if old else new)
        return self.given("edit", path=path, old=old, new=new)

    def read(self, prompt=VAGUE, path="export.py", **more):
        return self.given("prompt", prompt) + self.given("read", path=path, **more)

    def wrote(self, name):
        return self.ask("contents", name)[1].lines


@pytest.fixture
def author(agent):
    first = agent("author")
    first.decide("batching", PROBLEM, ANSWER)
    assert first.edit("", CODE) == []
    return first


def test_a_read_brings_what_the_prompt_alone_did_not_and_only_once(agent, author, project):
    (project / "export.py").write_text(CODE + FILLER)
    later = agent()
    assert later.given("prompt", VAGUE) == later.given("prompt", "Yes, go ahead") == []
    said = later.ask("recall", Moment("read", path="export.py"))
    assert f"Conclusion: {ANSWER}" in said.text
    assert said.notice.startswith("thinkserver recalled: Why does the nightly invoice export")
    assert later.given("read", path="export.py") == later.edit(LINE, "") == []
    assert agent().read("Paint the login button green") == author.read() == []


def test_a_range_or_an_attached_file_needs_no_words(agent, author, project):
    (project / "export.py").write_text("import something_else\n" + CODE)
    assert agent().given("read", path="export.py", lines=(1, 1)) == []
    assert agent().given("read", path="export.py", lines=(3, 3)) == ["batching"]
    assert agent().given("prompt", "Explain", files=("export.py",)) == ["batching"]


def test_a_line_keeps_its_author_behind_hundreds_of_newer_decisions(agent, author):
    for number in range(501):
        lines = {"export.py": frozenset({number})}
        author.ask("load", f"later-{number}", Contents([Thought("Later.", 1, 1)], lines=lines))
    assert agent().edit(LINE, "") == ["batching"]


def test_a_read_of_over_100_lines_is_browsing(agent, author, project):
    (project / "export.py").write_text(CODE + FILLER)
    assert agent().given("read", path="export.py", lines=(1, 100)) == ["batching"]
    assert agent().given("read", path="export.py", lines=(1, 101)) == []


def test_a_prompts_words_count_where_they_are_in_a_decisions_code(agent, author):
    coder = agent()
    coder.decide("sums", "How are sums made?", "With integers.")
    coder.edit("", "def convert_currency_column(exchange_rates):\n" + FILLER, "money.py")
    prompt = "The currency column has stale exchange rates"
    assert agent().given("prompt", prompt) == []
    assert agent().read(prompt, "money.py") == ["sums"]


def test_an_edit_that_finds_the_store_locked_keeps_its_lines(agent, author, storage, engine):
    with closing(holding_the_lock(storage, engine)):
        author.edit(LINE, "    customers = load_some(orders)\n")
        author.edit("load_some", "load_every")
    assert "batching" in output("why", "export.py:2")
    now = CODE.replace("load_all", "load_every")
    assert author.wrote("batching") == {"export.py": fingerprints.to_keep(now)}
    assert not list(storage.glob("*-edit-*"))


def holding_the_lock(storage, engine):
    if engine == "postgres":
        from tests.team.support import connect

        db = connect(os.environ["THINKSERVER_STORE"])
        db.execute("BEGIN; SELECT * FROM sessions FOR UPDATE")
        return db
    db = sqlite3.connect(storage / "thinkserver.db", isolation_level=None)
    db.execute("BEGIN IMMEDIATE")
    return db


def test_what_masking_would_hide_gets_no_hash(agent, author, project):
    secret = "DB_PASSWORD=pw482913"
    author.edit("", f"{secret}\nDB_HOST=db.example.invalid\n", ".env")
    author.edit("pw482913", "pw000000", ".env")
    contents = author.ask("contents", "batching")[1]
    assert contents.lines[".env"] == fingerprints.to_keep("DB_HOST=db.example.invalid")
    assert ".env" not in contents.removed
    (later := agent("later")).given("prompt", f"The invoice export fails with {secret}")
    with closing(journal_for(later._options)) as journal, journal.look() as lookup:
        key = ConversationKey(journal.scope.user or "", "later")
        terms = listener.stored(lookup.reader, key).focus.terms
    assert (listener.hashed("export") in terms, listener.hashed("pw482913") in terms) == (
        True,
        False,
    )


def test_an_edit_brings_the_one_that_wrote_most_of_it(agent, author):
    second = agent()
    second.decide("rounding", "How are sums rounded?")
    assert second.edit("rows_of(", "rounded_rows_of(") == ["batching"]  # within a line
    assert second.wrote("rounding") == {
        "export.py": fingerprints.to_keep("return rounded_rows_of(customers)")
    }
    assert agent().edit("rounded_rows", "exact_rows") == ["rounding"]


def test_one_whose_lines_are_gone_is_marked_and_not_given_for_its_file(agent, author):
    assert agent().edit(CODE, "pass\n") == ["batching"]
    assert agent().read() == []
    assert "· not in this checkout ·" in agent().ask("recall", Moment("prompt", PROBLEM)).text
    assert "Still standing: 0 of the 3 lines" in author.ask("resume", "batching", 2000)


def test_only_what_is_still_true_is_given(agent, author):
    agent().decide("streaming", "Stream it.", replaces="batching")
    assert agent().given("read", path="export.py", lines=(1, 3)) == ["streaming"]
    for name in ("streaming", "batching"):
        author.ask(corrections.retire, name)
    assert agent().read(PROBLEM) == agent().edit(LINE, "") == []


def test_of_two_alike_on_a_file_the_newer_is_given(agent, author, project):
    (project / "export.py").write_text(CODE + FILLER)
    again = agent()
    again.decide("again", PROBLEM, f"{ANSWER} Once more.")
    again.edit(LINE, "    customers = load_all(orders, at_once)\n")
    assert agent().read("Add a currency column to the invoice") == ["again"]


def test_a_decision_collects_edits_until_the_subject_changes(author):
    def is_collected(prompt, path):
        author.given("prompt", prompt)
        author.edit("", CODE, path)
        return path in author.wrote("batching")

    assert is_collected("Sounds good, implement it and run the tests", "a.py")
    assert not is_collected("Now fix the typo in the README", "b.py")
    assert not is_collected("Go ahead", "c.py")
    author.decide("next", "Another problem.")
    assert not is_collected("Go ahead", "e.py")
    assert list(author.wrote("next")) == ["e.py"]


def test_a_decision_collects_nothing_hours_later_nor_from_a_reader(agent, author, monkeypatch):
    agent("author", read_only=True).edit("", CODE, "a.py")
    monkeypatch.setattr(clock, "ago", lambda seconds, ago=clock.ago: ago(seconds - 4 * 3600 - 1))
    author.edit("", CODE, "b.py")
    assert list(author.wrote("batching")) == ["export.py"]


def test_a_sub_agent_starts_with_its_parents_problem_and_works_on_it(agent, author):
    helper = agent("author/1")
    assert PROBLEM in helper.ask("recall", Moment("delegated", parent="author")).text
    assert helper.edit(LINE, "    customers = load_some(orders)\n") == []
    assert author.wrote("batching")["export.py"] == fingerprints.to_keep(
        CODE.replace("all", "some")
    )


def test_its_own_decision_comes_back_if_a_compaction_left_it_out(author):
    for number in range(6):
        author.decide(f"other-{number}", f"Subject number {number}.")
    assert author.given("read", path="export.py", lines=(1, 3)) == []
    assert "batching" not in author.ask("recall", Moment("compacted")).text
    assert author.given("read", path="export.py", lines=(1, 3)) == ["batching"]


TRACEBACK = """Traceback (most recent call last):
  File "/usr/lib/python3.12/runpy.py", line 198, in _run_module_as_main
    return _run_code(code, main_globals, None, "__main__", mod_spec)
  File "/srv/app/jobs.py", line 41, in {}
    cursor.execute(statement, parameters)
TimeoutError: {}"""
DIFF = (
    "diff --git a/x.py b/x.py\n--- a/x.py\n+++ b/x.py\n@@ -1,3 +1,3 @@\n import os, json, sys\n{}\n"
)
DIFF += " def unrelated(alpha, beta, gamma):\n     return delta(epsilon, zeta, theta)\n"
SPEAKING = {
    "batching": [
        "What is the deal with prefetch_customers?",
        "See whether the ticket #3403 explains the colours of the sidebar",
        TRACEBACK.format("prefetch_customers", "no reply"),
        TRACEBACK.format("run", "nightly invoice export to the warehouse"),
        DIFF.format("+# the nightly invoice export to the warehouse"),
        f"{NOISE}\n{PROBLEM}",
        f"{PROBLEM}\n{NOISE}",
        f"{NOISE.replace(chr(10), '. ')}{PROBLEM}",
        "请帮我看看为什么 nightly invoice export 总是失败",
    ],
    "s-1a2b3c4d": ["Carry on from s-1a2b3c4d with the sidebar's colours", "我想调整缓存失效的策略"],
}
FILLERS = [
    "¿Por qué no lo hacemos de la misma forma que en el otro?",
    "Warum ist das nicht so, wie wir es mit dem anderen haben?",
    "Почему это не так, как мы уже делали для них?",
    "为什么我们不可以这样做呢",
    "これはどうしてそのようになっているのですか",
]


def test_prompts_as_people_send_them(agent, author):
    author.decide("s-1a2b3c4d", "缓存失效用什么策略", "缓存失效策略用版本号")
    for number, filler in enumerate(FILLERS):
        author.decide(f"language{number}", f"{filler} kafka", f"{filler} redis")
    for name, prompts in SPEAKING.items():
        assert {it: agent().given("prompt", it) for it in prompts} == {it: [name] for it in prompts}
    silent = [*FILLERS, NOISE, TRACEBACK.format("run", "no reply"), DIFF.format("+x"), "#9999", "?"]
    assert [it for it in silent if agent().given("prompt", it)] == []
    assert agent().given("failure", SPEAKING["batching"][3]) == ["batching"]


def test_english_keeps_a_word_that_another_language_would_skip():
    assert list(function_words.terms("So it was in a bin")) == ["bin"]


@pytest.mark.sqlite
def test_neither_a_prompt_nor_code_is_stored(agent, author, storage):
    agent().read("Add a zanzibar column to the invoice rows")
    stored = b"".join(file.read_bytes() for file in storage.glob("thinkserver.db*"))
    assert b"zanzibar" not in stored
    assert b"load_all" not in stored


@pytest.mark.sqlite
def test_a_read_of_a_file_with_no_decision_runs_no_git(agent, author, project, monkeypatch):
    (project / ".git/config").write_text("[core]\nrepositoryformatversion = 0\nbare = false\n")
    monkeypatch.setattr(programs, "run", lambda *_: pytest.fail("git ran"))
    assert agent().given("read", path="other.py") == []


@pytest.mark.sqlite
def test_a_hook_answers_while_another_process_is_indexing(agent, author, storage):
    author.ask("search", "invoice", 1)
    author.ask("load", "unindexed", Contents([Thought("Something new.", 1, 1)], About("New")))
    (index,) = storage.glob("*-words-*")
    with closing(sqlite3.connect(index)) as indexer:
        indexer.execute("BEGIN IMMEDIATE")
        assert agent().given("prompt", PROBLEM) == ["batching"]


def test_why_says_who_wrote_a_line_or_a_function(author, project):
    commit(project, {})
    git(project, "mv", "export.py", "moved.py")
    commit(project, {})
    indented = "class Job:\n" + "".join(f"\t{line}\n" for line in CODE.splitlines()[:2])
    (project / "moved.py").write_text(f"{indented}\t\treturn somebody_elses\n", newline="\r\n")
    assert "Still standing: 2 of the 3 lines that it wrote" in output("why", "moved.py:3")
    assert run("why", "moved.py:4").stderr.endswith("No decision wrote line 4 of moved.py.\n")
    assert "too short" in run("why", "moved.py:1").stderr
    assert "has 4 lines, and no line 9" in run("why", "moved.py:9").stderr
    author.edit("", CODE.replace("export", "publish"), "b.py")
    for name in ("publish", "prefetch_customers"):
        assert [it["id"] for it in json.loads(output("why", name, "--json"))] == ["batching"]
    assert run("why", "load_all").returncode == 1


@pytest.mark.parametrize(
    "definition",
    [
        "static int *walk(struct node *at,\n\tint depth)\n{\nagain:\n\tbody();",
        "func (t *Tree) walk(at int) {\n\tbody()",
        "const walk = async (at) => {\n  body()",
        "  private void walk(Node at) {\n    body();",
        "def walk(\n    at,\n) -> None:\n\n    body()",
    ],
)
def test_a_function_is_found_in_any_language(definition):
    text = f"int walk(void);\n  if (walk(1)) {{\n    no();\n{definition}\n}}\nother()\n  walk(2)"
    assert "\n".join(definitions.lines_of("walk", text)) == definition


@pytest.mark.needs("links", "fifos")
def test_only_regular_files_inside_the_work_tree_are_read(tmp_path):
    (root := tmp_path / "tree").mkdir()
    (tmp_path / "outside").write_text("secret")
    (root / "plain").write_text("text")
    (root / "large").write_bytes(bytes(source.LARGEST_FILE + 1))
    os.mkfifo(root / "pipe")
    for name, target in {"in": "plain", "out": "../outside", "up": "..", "loop": "loop"}.items():
        (root / name).symlink_to(target)
    names = ["plain", "in", "out", "up/outside", "../outside", "loop", "large", "pipe", "", "\0"]
    assert [name for name in names if source.read(root, name) is not None] == ["plain", "in"]
