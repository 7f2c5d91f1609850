import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import COMMAND, git, listed, output, run, step, stored_texts
from thinkserver.cli.arguments import HOSTS
from thinkserver.hosts import known
from thinkserver.setup import settings_files

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def entry_in(host, printed):
    document = tomllib.loads(printed) if host == "codex" else json.loads(printed)
    key = {"codex": "mcp_servers", "vscode": "servers"}.get(host, "mcpServers")
    return document[key]["thinkserver"]


@pytest.mark.parametrize("host", HOSTS)
def test_each_printed_entry_starts_the_server_from_anywhere(start, host, project, home):
    done = run("config", host, "--storage-dir", "my store", "--guard", "warn")
    assert "Merge this into" in done.stderr
    assert list(home.iterdir()) == []
    entry = entry_in(host, done.stdout)
    assert Path(entry["command"]).is_absolute()
    server = start(command=[entry["command"], *entry["args"]], cwd=home, env={"PATH": ""})
    tool = "process_thought" if host == "pi" else "sequentialthinking"
    server.data(tool, **step("Launched", stage="Analysis"))
    assert stored_texts(project / "my store") == ["Launched"]
    assert entry.get("exposure") == ("direct" if host == "pi" else None)


def test_the_grammar_offers_every_host():
    assert tuple(known.HOSTS) == HOSTS


@pytest.mark.parametrize("name", HOSTS)
def test_windows_paths_come_out_right(name):
    command = [r"C:\Users\new user é😀\thinkserver.exe", "--project", 'say "hi"']
    host = known.VS_CODES_OWN_LIST if name == "vscode" else known.HOSTS[name]
    document = {host.servers_key: {"thinkserver": host.entry(command)}}
    entry = entry_in(name, settings_files.formatted(host.entry_file(), document))
    assert [entry["command"], *entry["args"]] == command


def test_a_hosts_variable_is_passed_through(project):
    printed = output("config", "vscode", "--project", "${workspaceFolder}/a", "--memory")
    assert entry_in("vscode", printed)["args"] == ["--project", "${workspaceFolder}/a", "--memory"]


@pytest.mark.parametrize("toolsets", ["core", "planning", "stages"])
def test_doctor_adds_nothing_and_says_where_settings_came_from(project, storage, toolsets, engine):
    said = output("doctor", "--toolsets", toolsets, env={"MAX_HISTORY_SIZE": "7"})
    assert said.count("\nok  ") == (3 if engine == "postgres" else 4)  # which needs no FTS5
    assert "7  (env: MAX_HISTORY_SIZE)" in said
    assert f"{toolsets}  (flag: --toolsets)" in said
    assert not storage.exists()


@pytest.mark.sqlite
def test_doctor_finds_damage_deep_in_the_file(start, storage):
    host = start()
    for number in range(1, 51):
        host.think("x" * 3000, number)
    host.stop()
    assert "format 4" in output("doctor")
    with (storage / "thinkserver.db").open("r+b") as file:
        file.seek(30 * 4096)
        file.write(b"\xff" * 4096)
    done = run("doctor")
    assert (done.returncode, "Move the file aside" in done.stdout) == (1, True)


def test_doctor_notices_a_server_that_pollutes_stdout(project):
    (project / "sitecustomize.py").write_text("print('welcome')")
    done = run("doctor", env={"PYTHONPATH": str(project)})
    assert (done.returncode, done.stdout.count("FAIL  server")) == (1, 2)


def test_doctor_finds_no_damage_once_a_decision_was_recalled(project):
    output("note", "The nightly invoice export uploads to the warehouse after the commit.")
    prompt = "When does the nightly invoice export upload to the warehouse?"
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "a", "prompt": prompt}
    assert "after the commit" in output("hook", "claude-code", stdin=json.dumps(event))
    assert "damaged" not in output("doctor")


def test_the_first_run_says_whether_anything_is_being_remembered(project):
    assert output("doctor").startswith("All is well.\n")
    assert "Nothing is being remembered here yet. Run: thinkserver setup" in output("doctor")
    assert "Only thoughts and notes are" in output("setup", "codex", "--yes", "--no-capture")
    assert "changes are being remembered here, in Claude Code." in output(
        "setup", "claude-code", "--yes"
    )
    assert "Only thoughts and notes are" in output("doctor", "--no-capture")
    output("off")
    assert "since thinkserver is off" in output("setup", "claude-code", "--yes")
    assert output("doctor").startswith("It works, with 1 note.\nnote  off: ")


@pytest.mark.needs("terminal")
@pytest.mark.parametrize(("flags", "imported"), [([], 1), (["--yes"], 0)])
def test_on_a_terminal_setup_offers_to_fill_the_memory(project, flags, imported):
    (project / "a.py").write_text("retries_allowed = 0\n")
    git(project, "add", "--all")
    git(project, "commit", "-m", "Ask once", "-m", "The carrier bans us, so we must ask only once.")
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\ny\n")
    command = [COMMAND, "setup", "claude-code", *flags]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert "thinkserver import --from git" in done.stderr
    assert len(listed("--commits")) == imported


def test_help_begins_with_the_everyday_commands():
    assert output("--help").split("\n\n")[1].split()[:3] == ["every", "day:", "why"]
