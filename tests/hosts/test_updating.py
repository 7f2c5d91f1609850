"""`setup` brings up to date what it wrote, and keeps what the user changed in that."""

import subprocess
from argparse import Namespace

import pytest
from msgspec.structs import replace

from tests.conftest import release
from tests.hosts.settings import files, hooks_of, load, setup, write
from tests.hosts.test_hooks import doctor
from tests.support import make_repository, output
from thinkserver.cli.commands.doctor import wanted_for
from thinkserver.cli.commands.setup import run_setup
from thinkserver.cli.settings import resolve
from thinkserver.hosts.host import Hook
from thinkserver.hosts.known import HOSTS
from thinkserver.setup.checks import findings

pytestmark = pytest.mark.sqlite

URL = "https://think.example/mcp/app"
THEIRS = {"type": "command", "command": "format-it"}


@pytest.fixture(scope="module")
def release_2_0(tmp_path_factory):
    return release("cb23a2a", tmp_path_factory.mktemp("release"))


def set_up_by(command, *arguments):
    subprocess.run([*command, "setup", "--yes", *arguments], check=True, capture_output=True)


def documents(*folders):
    return {path: load(path) for folder in folders for path in files(folder)}


@pytest.mark.parametrize(
    ("earlier", "name"),
    [
        *(("release_2_0", name) for name in HOSTS),
        *(("second_release", name) for name in ("claude-code", "codex", "cursor")),
    ],
)
def test_what_an_earlier_release_wrote_is_updated_and_removed(request, home, earlier, name):
    setup(name, "--project", "mine")
    fresh = documents(home)
    setup(name, "--remove")
    for flags, expected in (([], fresh), (["--remove"], {})):
        set_up_by(request.getfixturevalue(earlier), name, "--project", "mine")
        setup(name, *flags)
        assert documents(home) == expected
        setup(name, "--remove")
    assert list(home.iterdir()) == []


def test_doctor_says_until_then_that_it_is_out_of_date(release_2_0):
    set_up_by(release_2_0, "claude-code")
    said = doctor("claude-code")
    assert (said[:4], "out of date" in said) == ("note", True)
    assert said.endswith("Run: thinkserver setup claude-code")
    setup("claude-code")
    assert doctor("claude-code").startswith("ok ")


OTHER_TOOLS = [("Write", 10, True), ("Bash|NotebookEdit|ExitPlanMode", 10, False)]


def after_tools(home):
    found = hooks_of(home / ".claude/settings.json")
    return [
        (matcher, it.get("timeout"), "originalFile" in str(it))
        for event, matcher, it in found
        if event == "PostToolUse"
    ]


@pytest.mark.parametrize(
    ("matcher", "becomes"),
    [
        ("Read|Edit|MultiEdit|Write", "Read|Edit|MultiEdit|AskUserQuestion"),
        ("Edit|Write", "Edit|AskUserQuestion"),
        ("Read|Edit|MultiEdit|Write|Grep", "Read|Edit|MultiEdit|Grep|AskUserQuestion"),
        ("^(Read|Edit)$", "^(Read|Edit)$"),
    ],
)
def test_an_edit_stops_sending_its_file_and_the_users_changes_stay(
    release_2_0, home, matcher, becomes
):
    set_up_by(release_2_0, "claude-code")
    settings = load(path := home / ".claude/settings.json")
    (item,) = settings["hooks"]["PostToolUse"]
    item["matcher"] = matcher
    item["hooks"][0] |= {"timeout": 3, "statusMessage": "Recalling"}
    write(path, settings)
    setup("claude-code")
    assert after_tools(home) == [(becomes, 3, False), *OTHER_TOOLS]
    assert "Recalling" in path.read_text()
    assert "set up already" in setup("claude-code")


def test_the_users_hook_in_a_group_of_ours_keeps_its_matcher(release_2_0, home):
    set_up_by(release_2_0, "claude-code")
    settings = load(path := home / ".claude/settings.json")
    (item,) = settings["hooks"]["PostToolUse"]
    item["hooks"].append(THEIRS)
    write(path, settings)
    setup("claude-code")
    ours = [("Read|Edit|MultiEdit|AskUserQuestion", 10, False), *OTHER_TOOLS]
    assert after_tools(home) == [(item["matcher"], None, False), *ours]
    setup("claude-code", "--remove")
    assert load(path) == {"hooks": {"PostToolUse": [item | {"hooks": [THEIRS]}]}}


def test_a_hook_that_is_there_twice_is_kept_once(home):
    setup("claude-code")
    settings = load(path := home / ".claude/settings.json")
    edits, *others = settings["hooks"]["PostToolUse"]
    write(path, {"hooks": {"PostToolUse": [edits, {"hooks": [THEIRS]}, edits]}})
    setup("claude-code")
    assert load(path)["hooks"]["PostToolUse"] == [edits, {"hooks": [THEIRS]}, *others]


@pytest.mark.parametrize("is_noted", [True, False])
@pytest.mark.parametrize("name", ["claude-code", "codex", "copilot", "cursor", "gemini"])
def test_one_edit_of_a_hosts_table_reaches_those_who_are_set_up(
    release_2_0, monkeypatch, name, is_noted
):
    def follows(hooks):
        monkeypatch.setitem(HOSTS, name, replace(host, hooks=hooks))
        assert "out of date" in str(list(findings(name, wanted_for)))
        arguments = Namespace(command="setup", host=name, yes=True, remove=False, url=None)
        assert run_setup(arguments, resolve(arguments)) == 0
        assert [verdict for verdict, *_ in findings(name, wanted_for)] == ["ok"]
        found = hooks_of(host.hooks_files()[0])
        timeouts = [(event, it["timeout"] // host.ticks_in_a_second) for event, _, it in found]
        assert sorted(timeouts) == sorted((it.event, it.timeout) for it in hooks)
        work = [it for it in hooks if it.trigger == "work"]
        assert [it for event, it, _ in found if event == work[0].event] == [
            it.matcher for it in work
        ]

    host = HOSTS[name]
    setup(name) if is_noted else set_up_by(release_2_0, name)
    work = next(it for it in host.hooks if it.trigger == "work")
    wider = work._replace(matcher=f"{work.matcher}|Grep", timeout=20)
    follows((*(wider if it is work else it for it in host.hooks), Hook("prompt", "PreCompact")))
    follows(host.hooks)


def test_a_set_up_at_a_url_leaves_the_file_that_copilot_reads(release_2_0, home, project):
    local = write(
        make_repository(project) / ".claude/settings.local.json",
        theirs := {"hooks": {"Stop": [{"hooks": [THEIRS]}]}},
    )
    setup("claude-code", "--url", URL)
    fresh = documents(home, local.parent)
    setup("claude-code", "--url", URL, "--remove")
    set_up_by(release_2_0, "claude-code", "--url", URL)
    said = output("doctor", env={"THINKSERVER_OFF": "1"})
    assert f"Claude Code still thinks at {URL}" in said
    assert f"out of date. Run: thinkserver setup claude-code --url {URL}" in said
    assert "nothing is stored" not in said
    setup("claude-code", "--url", URL)
    assert documents(home, local.parent) == fresh
    assert load(local)["hooks"] == theirs["hooks"]
