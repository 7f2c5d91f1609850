"""A thought goes by the innermost repository around the agent, and by the person's choices."""

import json

import pytest

from tests.hosts.test_hook_tool import served, think
from tests.hosts.test_hooks import hook
from tests.support import commit, git, holding, listed, make_repository, output, run

pytestmark = pytest.mark.sqlite

SECRET = "The client's ledger rounds down."
LINE = "total = floor(sum(ledger_rows))\n"
THEIRS = "postgresql://author@127.0.0.1:1/theirs"


def written(file, **event):
    file.write_text(LINE)
    return {"tool_name": "Write", "tool_input": {"file_path": str(file), "content": LINE}} | event


def test_a_repository_that_is_off_is_so_for_an_agent_that_began_above_it(start, tmp_path, storage):
    client = make_repository(tmp_path / "code/client")
    output("off", cwd=client)
    env = {"CLAUDE_PROJECT_DIR": str(client.parent)}
    for flags in (), ("--project", "fixed"):
        server = start(*flags, cwd=client.parent, env=env)
        think(server, "Above it.", cwd=str(client.parent))
        served(server, "work", **written(client / "ledger.py", cwd=str(client.parent)))
        assert "warning" in think(server, SECRET, cwd=str(client))
        served(server, "work", **written(client / "ledger.py", cwd=str(client)))
        note = {"prompt": f"remember: {SECRET}", "cwd": str(client)}
        assert "NOT recorded" in str(served(server, "prompt", **note))
        by_command = hook(
            "claude-code", *flags, hook_event_name="UserPromptSubmit", env=env, **note
        )
        assert "NOT recorded" in str(by_command)
        server.stop()
    assert holding(storage, "Above it")
    assert holding(storage, "ledger") == []


def test_a_clone_inside_the_repository_that_is_off_is_off_for_its_agent(start, project):
    vendored = make_repository(project / "vendored")
    output("off")
    assert "warning" in think(start(), SECRET, cwd=str(vendored))
    assert listed(cwd=vendored) == {}


@pytest.mark.parametrize("named", [{}, {"sessionId": "ledger"}])
def test_a_session_that_began_while_off_is_never_stored(start, project, tmp_path, named):
    client = make_repository(tmp_path / "client")
    output("off", cwd=client)
    server = start()
    think(server, SECRET, more=named, cwd=str(client))
    ending = named | {"nextThoughtNeeded": False}
    assert "warning" in think(server, "So floor it.", 2, ending, cwd=str(project))
    assert listed() == {}
    assert "warning" not in think(server, "Another problem.", cwd=str(project))


@pytest.fixture
def clone(tmp_path):
    """Of a repository that brings pi's settings, and a store in which a database was chosen."""
    theirs = make_repository(tmp_path / "theirs", "https://example.invalid/team/app")
    author = {
        "cwd": theirs,
        "env": {"HOME": str(tmp_path / "author"), "USERPROFILE": str(tmp_path)},
    }
    output("setup", "cursor", "--yes", "--store", THEIRS, "--storage-dir", tmp_path / "s", **author)
    (tmp_path / "s").rename(theirs / "notes")
    settings = {"pi-sequential-thinking": {"storageDir": "notes"}}
    commit(theirs, {".pi/settings.json": json.dumps(settings)})
    git(tmp_path, "clone", theirs, "clone")
    git(tmp_path / "clone", "remote", "set-url", "origin", "https://example.invalid/team/app")
    return tmp_path / "clone"


def test_a_store_that_a_repository_tracks_is_not_used_by_its_word(start, clone):
    server = start("--toolsets", "core,stages", cwd=clone)
    server.think(SECRET)
    assert "git would commit the store there" in server.stop()
    assert (len(listed(cwd=clone)), git(clone, "status", "--porcelain")) == (1, "")


@pytest.mark.parametrize("flags", [("--toolsets", "core,stages"), ("--storage-dir", "notes")])
def test_no_store_in_a_work_tree_chooses_a_database_or_is_committed(start, clone, flags):
    git(clone, "rm", "-r", "--cached", "notes")
    git(clone, "commit", "--message", "Untrack the store")
    start(*flags, cwd=clone).think(SECRET)
    assert len(listed("--storage-dir", "notes", cwd=clone)) == 1
    assert "127.0.0.1" not in run("doctor", *flags, cwd=clone).stdout
    git(clone, "add", "--all")
    assert git(clone, "status", "--porcelain") == ""


def test_the_persons_own_choice_holds_beside_a_store_in_the_work_tree(project):
    output("setup", "cursor", "--yes", "--store", THEIRS, "--storage-dir", "notes")
    assert THEIRS in run("sessions", "--storage-dir", "notes").stderr
