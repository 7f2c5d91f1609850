"""What release 1.1.0 stored must open whole in every later one."""

import json
import shutil
import subprocess

import pytest

from tests.storage.test_upgrade import decide_with_links
from tests.support import CASES, listed, output, step
from tests.team.postgres import scratch_server

FORMAT_2 = CASES / "format-2"
EXPORTED = json.loads((FORMAT_2 / "export.json").read_bytes())
STORES = ["sqlite", pytest.param("postgres", marks=pytest.mark.team)]


@pytest.fixture(params=[*STORES, "export"])
def source(request, project, storage, monkeypatch):
    monkeypatch.setenv("THINKSERVER_PROJECT", "fixture")
    if request.param == "postgres":
        git_user = {"COUNT": "1", "KEY_0": "user.name", "VALUE_0": EXPORTED["author"]}
        for name, value in git_user.items():
            monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
        with scratch_server() as server:
            monkeypatch.setenv("THINKSERVER_STORE", url := server.new_database())
            server.load(url, (FORMAT_2 / "postgres.sql").read_text("utf-8"))
            server.load(url, "CREATE PUBLICATION everything FOR ALL TABLES")  # as hosts may have
            yield
        return
    if request.param == "sqlite":
        storage.mkdir()
        shutil.copy(FORMAT_2 / "thinkserver.db", storage)
    else:
        output("import", FORMAT_2 / "export.json")
    yield


def test_every_field_is_there(source):
    exported = json.loads(output("export", "everything"))
    for thought in exported["thoughts"]:
        thought.pop("author", None)  # which a shared store adds
    assert exported.pop("links")["replacedBy"]["name"] == "successor"
    assert exported | {"exportedAt": None} == EXPORTED | {"exportedAt": None}


@pytest.mark.parametrize("source", STORES, indirect=True)
def test_so_are_its_links_its_conversation_its_trash_and_its_other_project(source, start):
    host = start()
    assert listed()["successor"]["replaces"] == "everything"
    assert "replaced by successor" in host.text("search_thoughts", query="disk")
    host.think("It goes on.", 2, conversation="conversation")
    assert "began here.\n#2 It goes on." in host.text(
        "resume_thinking", conversation="conversation"
    )
    assert "everything" in output("why", "jobs")
    output("restore", "binned")
    assert "Cleared long ago." in output("show", "binned")
    assert "in another project" in output("show", "--project", "second")


@pytest.mark.team
def test_a_team_upgrades_while_the_release_itself_is_running(
    start, second_release, postgres, monkeypatch
):
    """test_upgrade.py does the same on SQLite."""
    monkeypatch.setenv("THINKSERVER_STORE", postgres.new_database())
    old = start("--toolsets", "all", command=second_release)
    decide_with_links(old, "Redis\0, for the walrus.")
    old.text("search_thoughts", query="walrus")
    exported = json.loads(subprocess.check_output([*second_release, "export", "a"]))

    assert {name: (row["state"], row["replacedBy"]) for name, row in listed().items()} == {
        **dict.fromkeys("ab", ("replaced", "c")),
        **dict.fromkeys("cxy", ("concluded", None)),
    }
    assert json.loads(output("export", "a"))["thoughts"] == exported["thoughts"]
    assert "a #2" in output("search", "walrus")
    assert "newer format" in old.error("sequentialthinking", **step("On", 3, sessionId="c"))
    assert listed()["c"]["thoughts"] == 2
