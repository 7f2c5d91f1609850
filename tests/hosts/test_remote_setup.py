"""`setup --url`."""

import json

import pytest

from tests.support import make_repository, output, run

URL = "https://think.example/mcp/github.com/org/repo"
SETUP = ("setup", "claude-code", "--yes", "--url")


def test_it_is_for_one_repository_and_can_be_taken_back(project, home):
    local = make_repository(project) / ".claude/settings.local.json"

    def entries():
        document = json.loads((home / ".claude.json").read_text())
        assert list(document) == ["projects"]
        return document["projects"][project.as_posix()]["mcpServers"]

    done = run(*SETUP, URL, env={"THINKSERVER_TOKEN": "hunter2"})
    assert "no file's content. Prompts are not stored" in done.stderr
    headers = {"Authorization": "Bearer ${THINKSERVER_TOKEN}"}
    assert entries() == {"thinkserver-team": {"type": "http", "url": URL, "headers": headers}}
    assert (
        "mcp__thinkserver__sequentialthinking"
        in json.loads(local.read_text())["permissions"]["deny"]
    )
    assert not (home / ".claude/settings.json").exists()
    assert "set up already" in output(*SETUP, URL)
    output(*SETUP, f"{URL}2")
    assert entries() == {"thinkserver-team": {"type": "http", "url": f"{URL}2"}}
    output(*SETUP, URL, "--remove")
    assert entries() == {}
    assert not (local.exists() and json.loads(local.read_text()))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*SETUP, "http://think.example/mcp"), "in the clear"),
        ((*SETUP, "https://me:secret@think.example/mcp"), "must be like"),
        ((*SETUP, URL, "--memory"), "--memory does not go with --url"),
        (("setup", "codex", "--url", URL), "for claude-code"),
    ],
)
def test_what_cannot_work_is_refused(project, home, arguments, cause):
    done = run(*arguments)
    assert (done.returncode, cause in done.stderr, list(home.iterdir())) == (2, True, [])
