"""`thinkserver off`, `on` and THINKSERVER_OFF."""

import json

import pytest

from tests.hosts.test_hook_tool import served
from tests.hosts.test_hooks import DECISION, PROBLEM, PROMPT, hook
from tests.support import commit, git, listed, make_repository, output, run, step

SECRET = "The client's ledger rounds down."


def prompt(text, **options):
    return hook(hook_event_name="UserPromptSubmit", session_id="other", prompt=text, **options)


def test_a_running_server_goes_off_in_the_middle_of_a_problem_and_comes_back(start, storage):
    server = start()
    server.decide("export", PROBLEM, DECISION)
    server.think("Apples.")
    assert "is off" in output("off")
    assert "Recording is off here" in server.think(SECRET, 2)["warning"]
    assert SECRET in server.text("resume_thinking")
    assert "export" not in server.text("search_thoughts", query=PROBLEM)
    assert "related" not in server.think(PROBLEM)
    assert served(server, "prompt", prompt=PROMPT) is None
    assert served(server, "renewal", source="compact") is None
    assert prompt(PROMPT) is None
    assert DECISION in output("show", "export")

    assert "is on" in output("on")
    assert "warning" in server.think(SECRET, 2)  # its problem began while it was off
    assert "warning" not in server.think("Pears.")
    assert DECISION in str(served(server, "prompt", prompt=PROMPT))
    assert SECRET not in server.stop()
    found = output("search", "ledger", "apples", "pears")
    assert ("Apples." in found, SECRET in found, "Pears." in found) == (True, False, True)
    assert not any(b"ledger" in file.read_bytes() for file in storage.rglob("*") if file.is_file())


@pytest.mark.parametrize("how", ["command", "variable"])
def test_nothing_else_stores_while_it_is_off(start, project, monkeypatch, how):
    make_repository(project)
    output("import", "--from", "git")
    output("off") if how == "command" else monkeypatch.setenv("THINKSERVER_OFF", "1")
    commit(project, {"ledger.py": "total = floor(sum(rows))\n"})
    git(project, "commit", "--amend", "-m", "Round down", "-m", f"{SECRET} " * 8)
    server = start("--toolsets", "all")
    server.think(SECRET)
    staged = {"thought_number": 1, "total_thoughts": 1, "next_thought_needed": False}
    server.text("process_thought", thought=SECRET, stage="Analysis", **staged)
    for answer in served(server, "prompt", prompt="remember: ledger"), prompt("remember: ledger"):
        assert "NOT recorded. thinkserver is off here" in answer["systemMessage"]
    for command in ("note", SECRET), ("import", "-"), ("import", "--from", "git"):
        done = run(*command, stdin=json.dumps([step(SECRET)]))
        assert (done.returncode, "thinkserver is off here" in done.stderr) == (1, True)
    assert "ledger" not in run("search", "ledger").stdout
    assert listed() == listed("--commits") == {}
    assert SECRET not in server.stop()


def test_it_is_off_in_every_work_tree_of_one_repository_and_in_no_other(start, project, tmp_path):
    make_repository(project, "https://example.invalid/client/app")
    other = make_repository(tmp_path / "other")
    git(project, "worktree", "add", tmp_path / "linked")
    output("off")
    git(project, "remote", "set-url", "origin", "https://example.invalid/client/renamed")
    server = start()
    assert "off here" in server.think(SECRET, folder=str(tmp_path / "linked"))["warning"]
    assert "warning" not in server.think("Kept.", folder=str(other))
    output("on", cwd=tmp_path / "linked")
    assert "warning" not in server.think()


def test_it_follows_a_move_and_a_clone_but_not_a_path(start, project, tmp_path):
    first = make_repository(tmp_path / "first")
    output("off", cwd=first)
    git(tmp_path, "clone", first, "clone")
    assert "off here" in start(cwd=tmp_path / "clone").think()["warning"]
    first.rename(tmp_path / "moved")
    assert "off here" in start(cwd=tmp_path / "moved").think()["warning"]
    assert "off here" in start("--project", "a-name", cwd=tmp_path / "moved").think()["warning"]
    elsewhere = start("--storage-dir", tmp_path / "store", cwd=tmp_path / "moved")
    assert "off here" in elsewhere.think()["warning"]
    assert "warning" not in start(cwd=make_repository(first)).think()


@pytest.mark.sqlite
def test_it_stays_off_beside_a_store_that_cannot_be_read(start, storage):
    output("off")
    (storage / "thinkserver.db").write_bytes(b"no database" * 1000)
    assert "off here" in start().think(SECRET)["warning"]
    assert not list(storage.glob("*spare*"))


@pytest.mark.sqlite
def test_the_variable_leaves_no_file(start, storage):
    start(env={"THINKSERVER_OFF": "1"}).decide("export", PROBLEM, DECISION)
    assert prompt(PROMPT, env={"THINKSERVER_OFF": "1"}) is None
    assert not storage.exists()


@pytest.mark.sqlite
def test_doctor_says_so(project):
    assert "note  off" not in output("doctor")
    assert "here. Unset THINKSERVER_OFF" in output("doctor", env={"THINKSERVER_OFF": "1"})
    output("off")
    assert "here. Run: thinkserver on" in output("doctor")


@pytest.mark.sqlite
def test_it_does_not_claim_to_stop_a_server_at_a_url(project):
    output("setup", "claude-code", "--yes", "--url", "https://think.example/mcp/app")
    done = run("off")
    assert (done.returncode, done.stdout) == (1, "")
    assert "--url https://think.example/mcp/app --remove" in done.stderr


@pytest.mark.sqlite
def test_codex_is_told_to_pass_the_variable_on_beside_the_users_own(project, home):
    output("setup", "codex", "--yes")
    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace('["THINKSERVER_OFF"]', '["PGPASSFILE"]'))
    output("setup", "codex", "--yes")
    assert '["PGPASSFILE", "THINKSERVER_OFF"]' in config.read_text()
