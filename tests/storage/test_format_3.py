"""What release 2.0.0 stored must open whole in every later one."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support import CASES, listed, make_repository, output, run
from tests.team.postgres import scratch_server

FORMAT_3 = CASES / "format-3"
EXPORTED = json.loads((FORMAT_3 / "export.json").read_bytes())
STORES = ["sqlite", pytest.param("postgres", marks=pytest.mark.team)]
LINE = "customers = load_customers(order_ids)\n"


@pytest.fixture(params=[*STORES, "export"])
def source(request, project, storage, monkeypatch):
    """The test's repository is another clone of the one in which they were written."""
    make_repository(project, "https://example.invalid/team/app")
    for name, value in {"COUNT": "1", "KEY_0": "user.name", "VALUE_0": "author"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    (project / "jobs").mkdir()
    (project / "jobs/export.py").write_text(LINE)
    if request.param == "postgres":
        with scratch_server(syncs=False) as server:
            monkeypatch.setenv("THINKSERVER_STORE", url := server.new_database())
            server.load(url, (FORMAT_3 / "postgres.sql").read_text("utf-8"))
            yield request.param
        return
    if request.param == "sqlite":
        storage.mkdir()
        shutil.copy(FORMAT_3 / "thinkserver.db", storage)
    else:
        output("import", FORMAT_3 / "export.json")
    yield request.param


def without(keys, value):
    if isinstance(value, dict):
        return {key: without(keys, each) for key, each in value.items() if key not in keys}
    return [without(keys, each) for each in value] if isinstance(value, list) else value


def test_every_field_is_there(source):
    # PostgreSQL's was recorded in a run of its own.
    own_run = {"at", "author", "commit", "id", "token", "timestamp", "lastUpdated"}
    ignored = {"exportedAt"} | (own_run if source == "postgres" else set())
    exported = json.loads(output("export", "everything"))
    assert without(ignored, exported) == without(ignored, EXPORTED)
    assert "everything" in output("why", "jobs/export.py:1")


@pytest.mark.parametrize("source", STORES, indirect=True)
def test_so_is_all_that_is_kept_around_a_session(source, start):
    commits = listed("--commits", "--all-projects", "--project", "second")  # this clone lacks them
    assert [row["title"] for row in commits.values()] == ["The kept commit"]
    states = {row["title"]: row["state"] for name, row in listed().items() if name != "everything"}
    assert (states["Slow export"], states["Retired"]) == ("replaced", "retired")
    assert "Cleared long ago." in output("sessions", "--trash")
    assert "in another project" in output("show", "--project", "second")
    host = start()
    host.think("It goes on.", 2, conversation="open")
    assert "began here.\n#2 It goes on." in host.text("resume_thinking", conversation="open")
    edit = {"file_path": "jobs/export.py", "old_string": LINE, "new_string": ""}
    event = {"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": edit}
    for conversation, is_told in ("told", False), ("new", True):
        sent = {"host": "claude-code", "event": event | {"session_id": conversation}}
        assert bool(host.call("thinkserver_hook", sent)["content"]) == is_told


@pytest.mark.parametrize("source", ["sqlite"], indirect=True)
def test_what_was_off_is_off_and_the_schema_is_a_new_stores(source, storage, tmp_path):
    shutil.copytree(FORMAT_3 / "off", storage / "off")
    assert "off here" in run("note", "No.", "--project", "second").stderr
    assert "Cleared long ago." in output("sessions", "--trash")  # which opens the store
    output("note", "A new store.", "--storage-dir", tmp_path / "new")
    schemas = []
    for folder in storage, tmp_path / "new":
        with closing(sqlite3.connect(folder / "thinkserver.db")) as db:
            schemas.append(dict(db.execute("SELECT name, sql FROM sqlite_master")))
    assert schemas[0] == schemas[1]
