"""A shared store serves the repositories that were named for it."""

import json
import re

import pytest

from tests.support import MODERN, listed, make_repository, meta, output, run, step, stored_texts
from tests.team.postgres import PASSWORD
from tests.team.support import sql

pytestmark = pytest.mark.team


@pytest.fixture
def set_up(home, project):
    """Gives the flags of the entry that `setup` wrote."""
    (home / ".pgpass").write_text(f"*:*:*:think:{PASSWORD}\n")
    (home / ".pgpass").chmod(0o600)

    def run_setup(url):
        output("setup", "cursor", "--yes", "--store", url)
        entries = json.loads((home / ".cursor/mcp.json").read_text())
        return entries["mcpServers"]["thinkserver"]["args"]

    return run_setup


def test_server_hooks_and_commands_agree(start, set_up, url, home, project, tmp_path, storage):
    private = make_repository(tmp_path / "private")
    start().decide("earlier", "Earlier.")
    flags = set_up(url)
    start(*flags).decide("ours", "Ours.", "Still ours.")
    start(*flags, cwd=private).decide("mine", "Mine.")
    placeless = start(*flags, cwd=home, version=MODERN)
    for folder in (project, private):
        turn = meta() | {"x-codex-turn-metadata": {"workspaces": {str(folder): {}}}}
        sent = step(f"In {folder.name}.", sessionId="told")
        placeless.result("tools/call", name="sequentialthinking", arguments=sent, _meta=turn)
    assert sorted(sql(url, "SELECT text FROM thoughts")) == ["In project.", "Ours.", "Still ours."]
    assert stored_texts(storage) == ["Earlier.", "Mine.", "In private."]

    assert (list(listed()), list(listed(cwd=private))) == (["told", "ours"], ["told", "mine"])
    event = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(project)}
    assert "Still ours." in output("hook", "claude-code", stdin=json.dumps(event), cwd=private)
    location = url.replace(f":{PASSWORD}", "")
    assert f"{location}  (setup: chosen for this repository)" in output("doctor")
    assert "Copied 1 thought of 1 session" in output("copy", "--to", url)
    assert set(listed()) == {"earlier", "ours", "told"}


def test_setup_says_why_a_store_cannot_be_used(set_up, url):
    def said(store):
        done = run("setup", "cursor", "--yes", "--store", store)
        assert (done.returncode, PASSWORD in done.stderr) == (0, False)
        return done.stderr

    assert "cannot be used" not in said(url)
    assert re.search("cannot be used yet.*mistyped.*does not exist", said(f"{url}mistyped"))


def test_a_subscriber_hears_of_the_chosen_store(start, set_up, url):
    listener = start(*set_up(url))
    listener.result("resources/subscribe", uri="thinkserver://sessions/s")
    start("--store", url).think(sessionId="s")
    while "params" not in (heard := listener.read()) or "uri" not in heard["params"]:
        pass
    assert heard["params"] == {"uri": "thinkserver://sessions/s"}


def test_a_database_that_is_down_is_not_stood_in_for(start, set_up, own_postgres, storage):
    flags = set_up(own_postgres.new_database())
    own_postgres.stop()
    refusal = start(*flags).error("sequentialthinking", **step())
    assert "not recorded: the database cannot be reached" in refusal
    assert stored_texts(storage) == []
