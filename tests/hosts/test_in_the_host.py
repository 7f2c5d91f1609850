"""What `setup` wrote runs once and refuses nothing, and `doctor` names what turns it off."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.hosts.settings import files, hooks_of, load, planned, setup, write
from tests.support import COMMAND, ROOT, git, make_repository, output, run
from thinkserver.cli.commands.doctor import wanted_for
from thinkserver.hosts.known import HOSTS
from thinkserver.hosts.names import TOOLS
from thinkserver.setup.checks import findings
from thinkserver.setup.hook_lists import all_handlers

pytestmark = pytest.mark.sqlite

SHELLS = {"linux": [shutil.which("sh"), "-c"], "win32": [shutil.which("pwsh"), "-NoProfile", "-c"]}
WHOLE_PATH = os.environ["PATH"]
PLUGIN = {"enabledPlugins": {"thinkserver@thinkserver": True}}
INLINE_HOOK = '[[hooks.Stop]]\n\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "mine"\n'


def doctor(name):
    """Without its checks of the server, which take most of its time."""
    return [(verdict, text) for verdict, _, text in findings(name, wanted_for)]


@pytest.mark.parametrize("platform", SHELLS)
@pytest.mark.parametrize("program", [["/gone/thinkserver"], [sys.executable, "/gone/exits_2.py"]])
def test_a_missing_or_older_program_gives_the_host_no_cause_to_refuse(
    monkeypatch, platform, program
):
    if not SHELLS[platform][0]:
        pytest.skip("needs that shell")
    monkeypatch.setenv("PATH", WHOLE_PATH)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        documents = [planned(host, [*program, "hook"]) for host in HOSTS.values()]
    handlers = [it for each in documents for it in all_handlers(each) if "command" in it]
    of_plugin = load(ROOT / ".claude-plugin/plugin.json")["hooks"]["SessionStart"][0]["hooks"][0]
    handlers.append({"command": of_plugin["command"].replace("uv run", " ".join(program))})
    for line in {handler["command"] for handler in handlers if "args" not in handler}:
        done = subprocess.run([*SHELLS[platform], line], capture_output=True)
        assert (done.returncode, done.stdout, b"gone" in done.stderr) == (0, b"", True)


def test_doctor_notes_a_hook_that_could_refuse(home, project):
    setup("gemini")
    path = home / ".gemini/settings.json"
    sound = path.read_text()
    write(path, sound.replace("; exit 0", ""))
    assert "out of date" in doctor("gemini")[0][1]
    setup("gemini")
    assert path.read_text() == sound
    write(path, sound.replace("; exit 0", " && notify"))
    assert "End its line with `; exit 0`" in doctor("gemini")[0][1]


@pytest.mark.needs("sh")
def test_doctor_offers_no_setup_for_a_command_that_setup_would_keep(home, project):
    setup("gemini")
    write(home / "bin/thinkserver", "#!/bin/sh\nexit 2").chmod(0o755)
    path = home / ".gemini/settings.json"
    write(path, path.read_text().replace(f"{COMMAND} hook", "$HOME/bin/thinkserver hook"))
    ((verdict, text),) = doctor("gemini")
    assert (verdict, "`setup` will not mend it" in text) == ("FAIL", True)


def test_beside_the_plugin_there_is_no_second_server_or_hook(home, project):
    setup("claude-code")
    path = home / ".claude/settings.json"
    write(path, load(path) | PLUGIN)
    assert [verdict for verdict, _ in doctor("claude-code")] == ["FAIL"]
    refused = run("setup", "claude-code", "--yes", "--memory")
    assert (refused.returncode, "claude plugin uninstall" in refused.stderr) == (2, True)
    setup("claude-code")
    rules = [f"mcp__plugin_thinkserver_think__{tool}" for tool in TOOLS]
    assert (load(path), list(files(home))) == (PLUGIN | {"permissions": {"allow": rules}}, [path])
    assert [verdict for verdict, _ in doctor("claude-code")] == ["ok"]
    setup("claude-code", "--remove")
    assert load(path) == PLUGIN


def test_a_plugin_that_comes_later_leaves_the_answers_to_setups_hooks(project):
    def answers():
        event = json.dumps({"hook_event_name": "SessionStart", "source": "startup"})
        places = ({"CLAUDE_PLUGIN_ROOT": str(ROOT)}, {"CLAUDE_PLUGIN_ROOT": str(project)}, {})
        return ["Tuesdays" in output("hook", "claude-code", stdin=event, env=it) for it in places]

    output("note", "Ship on Tuesdays.")
    assert answers() == [True, True, True]
    setup("claude-code")
    assert answers() == [False, True, True]


def test_codexs_hooks_go_where_the_users_are_and_stay_there(home, project):
    config = write(home / ".codex/config.toml", INLINE_HOOK)
    setup("codex")
    assert (list(files(home)), len(hooks_of(config))) == ([config], 1 + len(HOSTS["codex"].hooks))
    write(config, config.read_text().replace(INLINE_HOOK, ""))
    write(config, config.read_text() + (trust := '\n[hooks.state."a"]\ntrusted_hash = "b"\n'))
    assert "set up already" in setup("codex")
    setup("codex", "--guard", "warn")
    assert all("--guard warn" in it["command"] for it in all_handlers(load(config)))
    assert [verdict for verdict, _ in doctor("codex")] == ["ok"]
    setup("codex", "--remove")
    assert config.read_text() == trust


def test_geminis_rule_is_a_policy_of_its_own_until_the_user_edits_it(home, project):
    setup("gemini")
    policy = home / ".gemini/policies/thinkserver.toml"
    rule = {"mcpName": "thinkserver", "toolName": [*TOOLS], "decision": "allow", "priority": 300}
    assert load(policy) == {"rule": [rule]}
    setup("gemini", "--toolsets", "reference")
    assert load(policy)["rule"][0]["toolName"] == ["sequentialthinking"]
    edited = write(policy, policy.read_text().replace("allow", "ask_user")).read_text()
    setup("gemini", "--toolsets", "core")
    setup("gemini", "--remove")
    assert policy.read_text() == edited


CLAUDE, GEMINI, CODEX = "~/.claude/settings.json", "~/.gemini/settings.json", "~/.codex/config.toml"
SWITCHES = [
    ("codex", CODEX, "enabled = false", "mcp_servers.thinkserver.enabled"),
    ("codex", CODEX, "disabled_tools = ['resume_thinking']", "disabled_tools"),
    ("codex", CODEX, "enabled_tools = ['resume_thinking']", "enabled_tools"),
    ("codex", CODEX, "[features]\nhooks = false", "features.hooks"),
    ("codex", ".codex/config.toml", "features.hooks = false", "features.hooks"),
    ("codex", CODEX, "[hooks.state.'HOOKS:post_tool_use:0:0']\nenabled = false", "hooks.state"),
    ("gemini", GEMINI, {"hooksConfig": {"enabled": False}}, "hooksConfig.enabled"),
    ("gemini", GEMINI, {"hooksConfig": {"disabled": ["LINE"]}}, "hooksConfig.disabled"),
    ("gemini", GEMINI, {"mcp": {"allowed": ["other"]}}, "mcp.allowed"),
    ("gemini", ".gemini/settings.json", {"mcp": {"excluded": ["thinkserver"]}}, "mcp.excluded"),
    ("gemini", GEMINI, {"policyPaths": ["/theirs"]}, "policyPaths"),
    (
        "gemini",
        "~/.gemini/mcp-server-enablement.json",
        {"thinkserver": {"enabled": False}},
        "enabled",
    ),
    (
        "claude-code",
        "~/.claude.json",
        {"projects": {"MAIN": {"disabledMcpServers": ["thinkserver"]}}},
        "disabledMcpServers",
    ),
    ("claude-code", CLAUDE, {"disableAllHooks": True}, "disableAllHooks"),
    ("claude-code", ".claude/settings.local.json", {"disableAllHooks": True}, "disableAllHooks"),
    (
        "claude-code",
        ".claude/settings.json",
        {"permissions": {"deny": ["mcp__thinkserver"]}},
        "deny",
    ),
]


@pytest.mark.parametrize(("name", "file", "added", "switch"), SWITCHES)
def test_doctor_names_the_switch_even_from_a_subfolder(
    home, project, monkeypatch, name, file, added, switch
):
    setup(name)
    path = home / file[2:] if file.startswith("~") else project / file
    if isinstance(added, str):
        added = added.replace("HOOKS", str(home / ".codex/hooks.json"))
        write(path, (path.read_text() if path.exists() else "") + added)
    else:
        line = json.dumps(hooks_of(HOSTS[name].hooks_files()[0])[0][2]["command"])
        added = json.dumps(added).replace("MAIN", project.as_posix()).replace('"LINE"', line)
        write(path, (load(path) if path.exists() else {}) | json.loads(added))
    (project / "below").mkdir()
    monkeypatch.chdir("below")
    ((verdict, text),) = doctor(name)
    assert (verdict, f"{switch}` in {path}" in text) == ("note", True)


def test_doctor_is_content_with_switches_that_are_on(home, project):
    setup("gemini")
    path = home / ".gemini/settings.json"
    on = {"allowed": ["thinkserver"], "excluded": ["other"]}
    write(path, load(path) | {"mcp": on, "hooksConfig": {"enabled": False, "disabled": ["other"]}})
    write(project / ".gemini/settings.json", {"hooksConfig": {"enabled": True}})
    assert [verdict for verdict, _ in doctor("gemini")] == ["ok"]


@pytest.mark.needs("git")
def test_a_repositorys_own_servers_are_seen_from_anywhere_in_it(
    home, project, tmp_path, monkeypatch
):
    git(make_repository(project), "worktree", "add", "--detach", tree := tmp_path / "tree")
    (below := tree / "below").mkdir()
    local = {project.as_posix(): {"mcpServers": {"think": {"command": "other"}}}}
    write(home / ".claude.json", {"projects": local})
    write(tree / ".mcp.json", output("config", "claude-code"))
    monkeypatch.chdir(below)
    (_, hooks), (_, other) = doctor("claude-code")
    assert ("an entry but no hooks" in hooks, 'the server "think"' in other) == (True, True)
    assert 'the server "think"' in run("setup", "claude-code").stderr
