"""`setup --url`."""

import json

import pytest

from tests.hosts.settings import load
from tests.support import git, make_repository, output, run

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
    assert entries() == {
        "thinkserver-team": {
            "type": "http",
            "url": f"${{THINKSERVER_OFF:-{URL}}}",
            "headers": headers,
        }
    }
    assert (
        "mcp__thinkserver__sequentialthinking"
        in json.loads(local.read_text())["permissions"]["deny"]
    )
    assert not (home / ".claude/settings.json").exists()
    assert "set up already" in output(*SETUP, URL)
    output(*SETUP, f"{URL}2")
    assert entries() == {
        "thinkserver-team": {"type": "http", "url": f"${{THINKSERVER_OFF:-{URL}2}}"}
    }
    output(*SETUP, URL, "--remove")
    assert (list(home.iterdir()), local.parent.exists()) == ([], False)


def test_doctor_tells_of_it_and_of_what_it_lacks(project, home, tmp_path):
    def said(**options):
        return [line for line in output("doctor", **options).splitlines() if " url, " in line]

    (make_repository(project) / "below").mkdir()
    token = {"THINKSERVER_TOKEN": "hunter2"}
    assert said() == []
    output(*SETUP, URL, env=token)
    (line,) = said(cwd=project / "below", env=token)
    assert line.startswith(f"ok    url, claude-code: it thinks at {URL} here")
    assert "THINKSERVER_TOKEN, which is not set" in said()[0]
    assert said(cwd=home) == []
    git(project, "worktree", "add", "--detach", tmp_path / "tree")
    (line,) = said(cwd=tmp_path / "tree", env=token)
    assert line.endswith(f"out of date. Run: thinkserver setup claude-code --url {URL}")


def test_a_work_tree_that_has_moved_has_only_the_hooks_of_its_new_place(home, tmp_path):
    first = make_repository(tmp_path / "first")
    output(*SETUP, URL, cwd=first)
    output(*SETUP, URL, cwd=(moved := first.rename(tmp_path / "moved")))
    (name,) = load(moved / ".claude/settings.local.json")["enabledPlugins"]
    plugin = load(home / ".claude/skills" / name.partition("@")[0] / ".claude-plugin/plugin.json")
    assert (plugin["defaultEnabled"], json.dumps(str(moved)) in json.dumps(plugin)) == (False, True)


def test_the_variable_cuts_it_off_and_doctor_claims_no_more_than_that(project):
    output(*SETUP, URL)
    said = output("doctor", env={"THINKSERVER_OFF": "1"})
    assert "nothing is stored or recalled here" in said
    assert f"THINKSERVER_OFF is set, so it does not connect to {URL}" in said
    assert "does not connect" in output("doctor", env={"THINKSERVER_OFF": "0"})
    run("off")
    said = output("doctor")
    assert (f"still thinks at {URL}" in said, "nothing is stored" in said) == (True, False)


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
