"""Copilot CLI and VS Code, which read the same files."""

import json
import re
import subprocess

import pytest

from tests.hosts.test_hooks import doctor
from tests.support import output
from thinkserver.hosts.vscode import EditorsOwnList

ORDERS = [("copilot", "vscode"), ("vscode", "copilot")]
EVENTS = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart"]


def setup(host, *flags):
    return output("setup", host, "--yes", *flags)


def documents(folder):
    return {path: json.loads(path.read_text()) for path in folder.rglob("*.json")}


def hooks(folder):
    """Each as often as the harness would run it."""
    files = documents(folder / "hooks").values()
    return [(event, it) for file in files for event, items in file["hooks"].items() for it in items]


def is_working(folder):
    return [event for event, _ in hooks(folder)] == EVENTS


@pytest.mark.parametrize("host", ["copilot", "vscode"])
@pytest.mark.parametrize("name", [".copilot", "elsewhere"])
def test_the_files_are_those_that_the_harness_reads(home, monkeypatch, host, name):
    folder = home / name
    if name != ".copilot":
        monkeypatch.setenv("COPILOT_HOME", str(folder))
    setup(host)
    assert set(documents(home)) == {folder / "mcp-config.json", folder / "hooks/thinkserver.json"}
    assert list(documents(home)[folder / "mcp-config.json"]["mcpServers"]) == ["thinkserver"]
    assert is_working(folder)
    assert re.findall("hooks, (.*?):", output("doctor")) == [host]


@pytest.mark.parametrize("added", ORDERS)
@pytest.mark.parametrize(("gone", "left"), ORDERS)
def test_hooks_run_once_and_stay_until_both_are_removed(home, added, gone, left):
    setup(left, "--storage-dir", "notes")
    alone = documents(home)
    setup(left, "--remove")
    for host in added:
        setup(host, "--storage-dir", "notes")
    assert is_working(home / ".copilot")
    for _ in range(2):
        setup(gone, "--remove")
        assert documents(home) == alone
    setup(left, "--remove")
    assert list(home.iterdir()) == []


def test_a_set_up_with_no_hooks_leaves_a_valid_file_and_then_none(home):
    setup("copilot", "--toolsets", "stages")
    assert hooks(home / ".copilot") == []
    setup("copilot", "--toolsets", "core")
    setup("copilot", "--remove")
    assert list(home.iterdir()) == []


@pytest.fixture
def last_releases(second_release):
    """The file with the entry that its `setup vscode` wrote."""
    subprocess.run([*second_release, "setup", "vscode", "--yes"], check=True, capture_output=True)
    return EditorsOwnList().entry_file()


def test_the_last_releases_set_up_is_updated_where_it_is(home, last_releases):
    assert re.match("note .* older set-up.* Run: thinkserver setup vscode$", doctor("vscode"))
    assert doctor("copilot") == ""
    setup("vscode", "--guard", "warn")
    assert set(documents(home)) == {last_releases, home / ".copilot/hooks/thinkserver.json"}
    assert documents(home)[last_releases]["servers"]["thinkserver"]["args"] == ["--guard", "warn"]
    assert is_working(home / ".copilot")


def test_the_last_releases_set_up_is_removed(home, last_releases):
    setup("vscode", "--remove")
    assert documents(home) == {}


@pytest.mark.parametrize(("gone", "left"), ORDERS)
def test_the_last_releases_set_up_shares_its_hooks(home, last_releases, gone, left):
    setup("copilot")
    setup(gone, "--remove")
    assert doctor(left).startswith("ok ")
    assert last_releases.exists() == (left == "vscode")
    assert is_working(home / ".copilot")
    setup(left, "--remove")
    assert documents(home) == {}


@pytest.mark.parametrize(
    "settings", [{"disabledMcpServers": ["thinkserver"]}, {"disableAllHooks": True}]
)
def test_doctor_names_the_switch(home, settings):
    setup("copilot")
    (home / ".copilot/settings.json").write_text(json.dumps(settings))
    assert re.search(f"note .*copilot: `{min(settings)}` in ", output("doctor"))
