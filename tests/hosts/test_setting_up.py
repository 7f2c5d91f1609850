import json
import re
import shlex
import sys

import msgspec
import pytest

from tests.hosts.settings import files, hooks_of, load, planned, setup, write
from tests.support import COMMAND, ROOT, run
from thinkserver.hosts.claude_code import PLUGIN
from thinkserver.hosts.known import HOSTS
from thinkserver.setup.commands import hook_command
from thinkserver.setup.hook_lists import all_handlers
from thinkserver.thinking.model.store_url import without_password

THEIR_HOOK = {"hooks": [{"type": "command", "command": "echo thinkserver is nice"}]}
THEIR_SERVER = {"command": "other", "env": {"KEY": "hunter2"}}
TOML = """\
# mine
model = "é"

[mcp_servers.other] # theirs
command = "other"
"""


@pytest.mark.parametrize("name", HOSTS)
def test_twice_is_once_and_removal_leaves_nothing(name, home, start):
    host = HOSTS[name]
    setup(name, "--storage-dir", "it's here")
    once = files(home)
    assert "set up already" in setup(name, "--storage-dir", "it's here")
    assert files(home) == once
    entry = load(host.entry_file())[host.servers_key]["thinkserver"]
    assert start(command=[entry["command"], *entry["args"]]).result("tools/list")["tools"]
    hook = [COMMAND, "hook", host.name, *entry["args"]]
    found = [it for path in host.hooks_files()[:1] for it in hooks_of(path)]
    assert [event for event, *_ in found] == [it.event for it in host.hooks]
    assert all(hook_command(handler) in (hook, []) for *_, handler in found)
    setup(name, "--remove")
    assert list(home.iterdir()) == []
    assert "nothing to remove" in setup(name, "--remove")


def test_claude_codes_settings_in_full(home):
    setup("claude-code")
    tools = ["sequentialthinking", "resume_thinking", "search_thoughts"]
    rules = [f"mcp__thinkserver__{tool}" for tool in tools]
    line = shlex.join([COMMAND, "hook", "claude-code"]) + "; exit 0"
    command = COMMAND if sys.platform == "win32" else line  # there it runs with no shell
    settings = load(home / ".claude/settings.json")
    assert settings["permissions"] == {"allow": rules}
    assert [
        (event, item.get("matcher"), handler.get("command") or (handler["server"], handler["tool"]))
        for event, items in settings["hooks"].items()
        for item in items
        for handler in item["hooks"]
    ] == [
        ("SessionStart", "startup|resume", command),
        ("SessionStart", "compact|clear", served := ("thinkserver", "thinkserver_hook")),
        ("UserPromptSubmit", None, served),
        ("PreToolUse", "|".join(rules), served),
        ("PreToolUse", "Bash|ExitPlanMode", served),
        ("PostToolUse", "Read|Edit|MultiEdit|AskUserQuestion", served),
        ("PostToolUse", "Write", served),
        ("PostToolUse", "Bash|NotebookEdit|ExitPlanMode", served),
        ("PostToolUseFailure", "Bash", served),
        ("PostToolBatch", None, served),
        ("Stop", None, served),
        ("SubagentStart", None, served),
    ]


@pytest.mark.parametrize(
    ("answer", "goes_ahead"), [("y\n", True), ("YES\r\n", True), ("n\n", False), ("", False)]
)
def test_it_shows_the_change_and_asks(home, answer, goes_ahead):
    done = run("setup", "cursor", stdin=answer)
    assert f"+ mcpServers.thinkserver.command: {json.dumps(COMMAND)}" in done.stdout
    assert "+ hooks.sessionStart" in done.stdout
    assert (done.returncode == 0, bool(files(home))) == (goes_ahead, goes_ahead)


def test_new_flags_replace_the_old_in_place(home):
    setup("claude-code", "--project", "elder")
    path = home / ".claude/settings.json"
    settings = load(path)
    settings["hooks"]["SessionStart"].append(THEIR_HOOK)
    settings["hooks"]["UserPromptSubmit"][0]["hooks"] += THEIR_HOOK["hooks"]
    write(path, settings)
    assert '- mcpServers.thinkserver.args: ["--project", "elder"]' in setup(
        "claude-code", "--project", "new"
    )
    assert load(path) == json.loads(json.dumps(settings).replace("elder", "new"))


WITHOUT_A_STORE = ["SessionStart", "UserPromptSubmit", "PreToolUse", *["PostToolUse"] * 3]
WITHOUT_A_STORE += ["PostToolUseFailure", "SubagentStart"]


@pytest.mark.parametrize(
    ("flags", "events", "rules"),
    [
        (["--memory"], WITHOUT_A_STORE, 3),
        (["--toolsets", "reference"], [], 1),
    ],
)
def test_only_hooks_and_rules_that_can_help_are_kept(home, flags, events, rules):
    setup("claude-code")
    setup("claude-code", *flags)
    assert [event for event, *_ in hooks_of(home / ".claude/settings.json")] == events
    assert len(load(home / ".claude/settings.json")["permissions"]["allow"]) == rules


def test_the_entrys_env_stays_and_the_hooks_follow_it(home):
    notes = str(home / "notes")
    entry = {"command": "/old/thinkserver", "env": {"MCP_STORAGE_DIR": notes, "KEY": "hunter2"}}
    path = write(home / ".cursor/mcp.json", {"mcpServers": {"thinkserver": entry}})
    setup("cursor")
    assert load(path)["mcpServers"]["thinkserver"]["env"] == entry["env"]
    (_, _, handler), *_ = hooks_of(home / ".cursor/hooks.json")
    assert hook_command(handler)[-2:] == ["--storage-dir", notes]
    assert "hunter2" not in setup("cursor", "--remove")


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{\r\n\t"a": "é"\r\n}\r\n',
        '{\n    "url": "https://example.invalid/*x*/,]"\n}',
        '{\n  "cut": "\\ud83d"\n}\n',
    ],
)
def test_a_files_style_is_kept(home, text):
    path = write(home / ".gemini/settings.json", text)
    setup("gemini")
    assert "mcpServers" in load(path)
    setup("gemini", "--remove")
    assert path.read_bytes().decode() == text


@pytest.mark.needs("links", "modes")
def test_a_files_link_and_mode_are_kept(home):
    real = write(home / "dotfiles/gemini.json", text := '{"a": 1}')
    real.chmod(0o640)
    link = home / ".gemini/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)
    setup("gemini")
    assert "mcpServers" in load(real)
    setup("gemini", "--remove")
    assert (real.read_bytes().decode(), real.stat().st_mode & 0o777) == (text, 0o640)
    assert link.is_symlink()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1 /* never closed }', "line 1"),
        ('{\n/* one\ntwo */\n"a": }', "line 4"),
        ('{"a": 1, "a": 2}', "'a' twice"),
        ("[]", "not a JSON object"),
        ('{"hooks": {"SessionStart": "echo"}}', "hooks.SessionStart"),
        ('{"permissions": ["x"]}', "permissions.allow"),
    ],
)
def test_a_file_that_would_lose_something_stops_every_change(home, text, cause):
    write(home / ".claude/settings.json", text)
    before = files(home)
    done = run("setup", "claude-code", "--yes")
    assert (done.returncode, files(home)) == (1, before)
    assert cause in done.stderr
    entry, settings = map(json.loads, re.split("Merge this into .*", done.stdout)[1:])
    assert (list(entry), list(settings)) == (["mcpServers"], ["hooks", "permissions"])


def test_a_remote_server_of_the_same_name_is_left_alone(home):
    remote = {"mcpServers": {"thinkserver": {"url": "https://example.invalid/mcp"}}}
    path = write(home / ".cursor/mcp.json", remote)
    assert "remote server" in run("setup", "cursor", "--yes").stderr
    setup("cursor", "--remove")
    assert load(path) == remote


def test_codexs_entry_is_edited_among_the_users_lines(home):
    entry = """
[mcp_servers."thinkserver"]
command = 'C:\\old\\thinkserver.exe'  # why
args = [
  "--project", "a]",
]

startup_timeout_sec = 5

[mcp_servers.thinkserver.env]
KEY = "1"
"""
    rest = "\n# about profiles\n[profiles.mine]\nmodel = 'x'\n"
    path = write(home / ".codex/config.toml", TOML + entry + rest)
    assert "/hooks" in setup("codex", "--guard", "off")
    assert load(path)["mcp_servers"]["thinkserver"] == {
        "env_vars": ["THINKSERVER_OFF"],
        "command": COMMAND,
        "args": ["--project", "a]", "--guard", "off"],
        "startup_timeout_sec": 5,
        "env": {"KEY": "1"},
    }
    assert "# why" in path.read_text()
    setup("codex", "--remove")
    assert path.read_text("utf-8") == TOML + rest


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.thinkserver.command = "/old/thinkserver"',
        "mcp_servers = { a = { command = 'b' } }",
        "model = ",
    ],
)
def test_toml_that_cannot_be_edited_is_not(home, text):
    path = write(home / ".codex/config.toml", text)
    done = run("setup", "codex", "--yes", "--memory")
    assert (done.returncode, files(home)) == (1, {path: text.encode()})
    assert "[mcp_servers.thinkserver]" in done.stdout


@pytest.mark.parametrize(
    ("name", "variable", "expected"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", {".claude.json", "settings.json"}),
        ("codex", "CODEX_HOME", {"config.toml", "hooks.json"}),
        (
            "gemini",
            "GEMINI_CLI_HOME",
            {".gemini/settings.json", ".gemini/policies/thinkserver.toml"},
        ),
        ("pi", "PI_CODING_AGENT_DIR", {"mcp.json"}),
    ],
)
def test_the_hosts_folder_variable_is_honoured(home, name, variable, expected):
    setup(name, env={variable: str(home / "elsewhere")})
    assert set(files(home)) == {home / "elsewhere" / each for each in expected}


def test_other_thinking_servers_are_pointed_out(home, project):
    reference = {"command": "npx", "args": ["@modelcontextprotocol/server-sequential-thinking"]}
    local = {project.as_posix(): {"mcpServers": {"mine": {"command": "/bin/thinkserver"}}}}
    servers = {"steps": reference, "thinkpad": THEIR_SERVER}
    write(home / ".claude.json", {"mcpServers": servers, "projects": local})
    write(project / ".mcp.json", {"mcpServers": {"sequential_thinking": {}}})
    plugins = {"sequential-thinking@on": True, "think@off": False}
    write(home / ".claude/settings.json", {"enabledPlugins": plugins})
    named = re.findall('already has the .* "(.*)"', run("setup", "claude-code", "--yes").stderr)
    assert named == ["sequential_thinking", "steps", "mine", "sequential-thinking@on"]


def test_claude_desktops_msix_install_has_a_file_of_its_own(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setenv("APPDATA", str(home / "Roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(home / "Local"))
    assert HOSTS["claude-desktop"].entry_file().parent == home / "Roaming/Claude"
    private = home / "Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"
    private.mkdir(parents=True)
    assert HOSTS["claude-desktop"].entry_file() == private / "claude_desktop_config.json"


@pytest.mark.parametrize("platform", ["linux", "win32"])
@pytest.mark.parametrize("name", [name for name, host in HOSTS.items() if host.events])
def test_our_hook_is_recognised_as_it_was_written(monkeypatch, name, platform):
    monkeypatch.setattr(sys, "platform", platform)
    command = [r"C:\Users\O'Neil é\thinkserver.exe", "hook", name, "--project", 'a "$b"']
    assert {tuple(hook_command(it)) for it in all_handlers(planned(HOSTS[name], command))} - {
        ()
    } == {tuple(command)}


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://ann:s3cret@db:5432/notes", "postgresql://ann@db:5432/notes"),
        ("postgresql://ann:p@s/s:w@db/notes", "postgresql://ann@db/notes"),
        ("postgresql://db/notes?password=s3cret&user=ann", "postgresql://db/notes?user=ann"),
        ("postgresql://db/notes?user=ann&password=s3cret", "postgresql://db/notes?user=ann"),
        ("postgresql://db:5432/notes?user=a@b", "postgresql://db:5432/notes?user=a@b"),
    ],
)
def test_a_stores_password_is_left_out(url, shown):
    assert without_password(url) == shown


def test_the_plugin_has_the_hooks_and_dependencies_of_an_install():
    hooks, wanted = load(ROOT / ".claude-plugin/plugin.json")["hooks"], planned(PLUGIN)["hooks"]
    wanted["SessionStart"][0]["hooks"] = hooks["SessionStart"][0]["hooks"]  # which uv starts
    assert hooks == wanted, "Run: python .claude-plugin/write_hooks.py"
    script = (ROOT / "thinkserver/cli/from_source.py").read_text()
    needs = msgspec.toml.decode("\n".join(re.findall("^# (.* = .*)", script, re.MULTILINE)))
    project = load(ROOT / "pyproject.toml")["project"]
    assert needs == {key: project[key] for key in ("requires-python", "dependencies")}
