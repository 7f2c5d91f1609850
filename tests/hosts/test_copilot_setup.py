"""Copilot CLI and VS Code, which read the same files."""

import json
import re

import pytest

from tests.hosts.settings import files, setup, write
from tests.support import COMMAND, output, run
from thinkserver.hosts.known import VS_CODES_OWN_LIST

ORDERS = [("copilot", "vscode"), ("vscode", "copilot")]
EVENTS = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SubagentStart"]


def documents(folder):
    return {path: json.loads(content) for path, content in files(folder).items()}


def hooks(folder):
    """Each as often as the harness would run it."""
    found = documents(folder / "hooks").values()
    return [(event, it) for file in found for event, items in file["hooks"].items() for it in items]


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


def test_an_entry_in_vs_codes_own_list_is_named_and_left_alone(home):
    entry = {"servers": {"thinkserver": {"command": COMMAND, "envFile": "mine"}}}
    path = write(VS_CODES_OWN_LIST.entry_file(), entry)
    assert f"{path} is an entry beside" in run("setup", "vscode", "--yes").stderr
    assert f"{path} is an entry beside" in output("doctor")
    setup("vscode", "--remove")
    assert documents(home) == {path: entry}


@pytest.mark.parametrize(
    "settings", [{"disabledMcpServers": ["thinkserver"]}, {"disableAllHooks": True}]
)
def test_doctor_names_the_switch(home, settings):
    setup("copilot")
    (home / ".copilot/settings.json").write_text(json.dumps(settings))
    assert re.search(f"note .*copilot: `{min(settings)}` in ", output("doctor"))
