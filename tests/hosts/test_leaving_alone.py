"""`setup` changes nothing that it did not write, and `--remove` leaves nothing that it did."""

import json
import os
import subprocess
import sys
import time
import tracemalloc

import pytest

from tests.hosts.settings import files, load, setup, write
from tests.support import COMMAND, run
from thinkserver.hosts.known import HOSTS
from thinkserver.setup import replacing, settings_files, user_wide
from thinkserver.setup.survey import Survey
from thinkserver.setup.user_wide import Wanted

pytestmark = pytest.mark.sqlite

IS_ROOT = sys.platform != "win32" and os.geteuid() == 0
NOBODY = 65534
THEIR_HOOK = {"hooks": [{"type": "command", "command": "echo thinkserver is nice"}]}
TOML = '''\
# mine
model   = "é"
note = """
[mcp_servers.thinkserver]
"""

[mcp_servers.other] # theirs
command = 'C:\\other\\'
env = { KEY = "hunter2" }'''
INLINE_HOOK = '\n\n[[hooks.SessionStart]]\n[[hooks.SessionStart.hooks]]\ncommand = "mine"\n'


def state(home):
    found = {path: path.lstat() for path in home.rglob("*")}
    owners = {path: (it.st_mode, it.st_uid, it.st_gid) for path, it in found.items()}
    return files(home), owners


def in_use(host):
    theirs = {"z": 1.5, "a": None, "é": [1, 2], "version": 1}
    theirs[host.servers_key] = {"other": {"command": "other", "env": {"KEY": "hunter2"}}}
    theirs["hooks"] = {event: [THEIR_HOOK] for event in ("Stop", *host.events.values())}
    return theirs | {"permissions": {"allow": ["Bash(ls)"], "deny": []}}


def hollow(host):
    hooks = {event: [] for event in host.events.values()}
    return {host.servers_key: {}, "hooks": hooks, "permissions": None, "version": 1}


def by_hand(host):
    text = json.dumps(in_use(host), indent="\t").replace("1.5", "1.50").replace("\n\t\t\t", " ")
    return "\ufeff// mine\r\n" + text[:-2].replace("\n", "\r\n") + ", // last\r\n}"


BEGINNINGS = {
    "nothing": None,
    "empty folders": None,
    "empty files": lambda _: ("", ""),
    "blank files": lambda _: ("{ }\n", "\n"),
    "empty keys": lambda host: (hollow(host), "[mcp_servers]\n"),
    "in use": lambda host: (in_use(host), TOML),
    "one line": lambda host: (json.dumps(in_use(host)), 'mcp_servers.a = { command = "b" }'),
    "by hand": lambda host: (by_hand(host), (TOML + INLINE_HOOK).replace("\n", "\r\n")),
}


@pytest.mark.parametrize("beginning", BEGINNINGS)
@pytest.mark.parametrize("name", HOSTS)
def test_removal_leaves_the_hosts_files_as_they_were(name, beginning, home, project):
    host = HOSTS[name]
    for path in [] if beginning == "nothing" else [*host.hooks_files()[:1], host.entry_file()]:
        path.parent.mkdir(parents=True, exist_ok=True)
        if contents := BEGINNINGS[beginning]:
            write(path, contents(host)[path.suffix == ".toml"]).chmod(0o664)
    for path in [home, *home.rglob("*")] * IS_ROOT:
        os.chown(path, NOBODY, NOBODY)
    before = state(home)
    assert "hunter2" not in setup(name)
    assert "thinkserver" in settings_files.document_at(host.entry_file())[host.servers_key]
    assert {path.stat().st_uid for path in home.rglob("*")} == {home.stat().st_uid}
    setup(name, "--guard", "warn")
    setup(name, "--remove")
    assert state(home) == before


def hooks_with(home, line, name="gemini", event="BeforeAgent", **keys):
    item = {"matcher": ".*", "hooks": [{"type": "command", "command": line, **keys}]}
    return write(HOSTS[name].hooks_files()[0], {"hooks": {event: [item]}})


@pytest.mark.parametrize(
    "line",
    [
        "thinkserver hook claude-code && notify",
        "cd /work; thinkserver hook claude-code",
        "thinkserver hook claude-code | tee -a log",
        "thinkserver hook claude-code\nnotify",
        "sh -c 'thinkserver hook claude-code'",
        "$(which thinkserver) hook claude-code",
        "thinkserver hook claude-code 2>/dev/null || true",
        pytest.param("thinkserver hook claude-code " + "x" * 40_000, id="too long to be ours"),
    ],
)
@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit"])
def test_a_chained_hook_stays_and_is_not_doubled(home, project, line, event):
    path = hooks_with(home, line, "claude-code", event)
    before, theirs = files(home), load(path)["hooks"][event]
    setup("claude-code")
    assert load(path)["hooks"][event] == theirs
    assert "stays as it is" in run("setup", "claude-code", "--yes", "--remove").stderr
    assert files(home) == before


@pytest.mark.needs("sh")
@pytest.mark.parametrize(
    ("launcher", "ending", "stays"),
    [
        ("$HOME/bin/thinkserver", "", True),
        ('"${HOME}"/bin/thinkserver', "; exit 0", True),
        ("A=1 ~/bin/thinkserver", "", True),
        ("$GEMINI_PROJECT_DIR/.venv/bin/thinkserver", "", True),
        ("$HOME/gone/thinkserver", "", False),
        ("/another/install/thinkserver", "", False),
    ],
)
@pytest.mark.parametrize(
    ("name", "event"), [("gemini", "BeforeAgent"), ("claude-code", "SessionStart")]
)
def test_a_hook_keeps_what_the_user_made_of_it(home, project, name, event, launcher, ending, stays):
    write(home / "bin/thinkserver", "#!/bin/sh").chmod(0o755)
    keys = {"timeout": 77, "statusMessage": "Recalling"}
    path = hooks_with(home, f"{launcher} hook {name}{ending}", name, event, **keys)
    setup(name, "--guard", "off")
    line = f"{launcher if stays else COMMAND} hook {name} --guard off; exit 0"
    handler = {"type": "command", "command": line, **keys}
    assert load(path)["hooks"][event] == [{"matcher": ".*", "hooks": [handler]}]
    assert "set up already" in setup(name)
    setup(name, "--remove")
    assert not path.exists()


def test_a_served_hook_keeps_its_timeout_and_matcher(home, project):
    setup("claude-code")
    settings = load(path := home / ".claude/settings.json")
    item, *_ = settings["hooks"]["PostToolUse"]
    item["matcher"], item["hooks"][0]["timeout"] = "Edit", 3
    write(path, settings)
    assert "set up already" in setup("claude-code")


def test_a_hook_that_gemini_has_off_stays_off_with_a_new_command(home, project):
    line = "/old/thinkserver hook gemini"
    path = hooks_with(home, line)
    write(path, load(path) | {"hooksConfig": {"disabled": ["theirs", line]}})
    setup("gemini")
    (handler,) = load(path)["hooks"]["BeforeAgent"][0]["hooks"]
    assert load(path)["hooksConfig"]["disabled"] == ["theirs", handler["command"]]


@pytest.mark.parametrize(
    ("name", "earlier", "given", "flags"),
    [
        ("cursor", "--memory", "", "--memory"),
        ("cursor", "--guard=off --memory", "--guard warn", "--guard warn --memory"),
        ("cursor", "--memory --project p", "--storage-dir ${A}", "--project p --storage-dir ${A}"),
        ("cursor", "--storage-dir ~/notes --nonsense 1", "", "--storage-dir ~/notes"),
        ("cursor", "--store local", "", "--store local"),
        ("pi", "--toolsets stages,core", "", "--toolsets stages,core"),
        ("pi", "--toolsets stages,core", "--toolsets stages", "--toolsets stages"),
        ("pi", "--memory", "", "--memory --toolsets stages"),
    ],
)
def test_earlier_flags_stay(home, project, name, earlier, given, flags):
    entry = {"command": "/old/thinkserver", "args": earlier.split()}
    path = write(HOSTS[name].entry_file(), {"mcpServers": {"thinkserver": entry}})
    setup(name, *given.split())
    entry = load(path)["mcpServers"]["thinkserver"]
    assert [entry["command"], *entry["args"]] == [COMMAND, *flags.split()]


@pytest.mark.parametrize("launcher", ["git --from thinkserver thinkserver", "git -C here serve"])
def test_the_users_way_of_starting_the_server_stays(home, project, programs, launcher):
    program, *words = launcher.replace("git", sys.executable).split()
    entry = {"command": program, "args": [*words, "--memory"], "exposure": "mine"}
    path = write(HOSTS["pi"].entry_file(), {"mcpServers": {"thinkserver": entry}})
    setup("pi")
    entry["args"] += ["--toolsets", "stages"]
    assert load(path)["mcpServers"]["thinkserver"] == entry


def test_a_write_by_the_host_at_any_moment_survives(home, project, monkeypatch):
    """It comes after the question, and then each time that a new file is all but in place."""
    path = write(home / ".cursor/mcp.json", {"writes": 0})
    plan = user_wide.plan(Survey(HOSTS["cursor"]), "cursor", Wanted([COMMAND]))
    writes, sync = [3, 2, 1], os.fsync
    assert plan.changes()

    def host_writes(descriptor=None):
        if writes:
            write(path, load(path) | {"writes": writes.pop()})
        return descriptor and sync(descriptor)

    host_writes()
    monkeypatch.setattr(os, "fsync", host_writes)
    plan.apply()
    assert (load(path)["writes"], list(load(path)["mcpServers"])) == (3, ["thinkserver"])
    assert list(files(home)) == [path]


def test_a_file_that_has_changed_is_not_deleted(home):
    path = write(home / "settings.json", "new")
    assert not replacing.replace_unless_changed(path, b"old", None)
    assert path.exists()


def test_claude_codes_lock_is_waited_for_unless_abandoned(home, project):
    setup("claude-code")
    path, lock = home / ".claude.json", home / ".claude.json.lock"
    lock.mkdir()
    read_by_the_host = load(path)
    command = [COMMAND, "setup", "claude-code", "--yes", "--guard", "off"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        next(line for line in running.stdout if "settings.json" in line)
        with pytest.raises(subprocess.TimeoutExpired):
            running.wait(0.5)
        write(path, read_by_the_host | {"theirs": 1})
        lock.rmdir()
        running.communicate()
    assert load(path)["theirs"] == 1
    assert load(path)["mcpServers"]["thinkserver"]["args"] == ["--guard", "off"]
    lock.mkdir()
    os.utime(lock, (time.time() - 60,) * 2)
    setup("claude-code", "--remove")
    assert (load(path), lock.exists()) == ({"theirs": 1}, False)


@pytest.mark.parametrize("unit", ["x", "\\n", '\\"', "/*", "# ["])
@pytest.mark.parametrize("name", ["gemini", "codex"])
def test_a_long_string_takes_memory_in_proportion(home, project, name, unit):
    string = '"' + unit * (200_000 // len(unit)) + '"'
    text = f"long = {string}\n" if name == "codex" else f'{{"long": {string}}}'
    write(HOSTS[name].entry_file(), text)
    plan = user_wide.plan(Survey(HOSTS[name]), name, Wanted([COMMAND]))
    plan.changes()  # which loads the parser
    tracemalloc.start()
    try:
        plan.apply()
        assert tracemalloc.get_traced_memory()[1] < 25 * len(text)
    finally:
        tracemalloc.stop()
