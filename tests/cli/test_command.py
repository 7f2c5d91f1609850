import json
import os
import subprocess
import sys

import pytest

import thinkserver
from tests.support import COMMAND, line, modern_call, output, run, step


def test_help_and_version(project):
    assert "--toolsets" in output("--help")
    as_module = subprocess.check_output(
        [sys.executable, "-m", "thinkserver", "--version"], text=True
    )
    assert as_module == output("--version") == f"thinkserver {thinkserver.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--nope"], "--nope"),
        (["--mem"], "--mem"),
        (["--toolsets", "core,nope"], "nope"),
        (["--toolsets", ""], "--toolsets"),
        (["--storage-dir", ""], "--storage-dir"),
        (["--http", "host:"], "--http"),
        (["--log-level", "loud\x1b"], "--log-level"),
        (["shwo"], "shwo"),
        (["prune", "--older-than", "30"], "unit"),
        (["config", "emacs"], "claude-desktop"),
    ],
)
def test_a_bad_flag_exits_2_with_one_line(project, arguments, named):
    done = run(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert named in done.stderr


def test_a_remark_is_in_utf_8_whatever_the_locale(project):
    assert "--größe-猫" in run("--größe-猫", env={"PYTHONIOENCODING": "cp1252"}).stderr


def test_an_unclear_wish_for_memory_is_not_guessed_at(project):
    assert run(env={"THINKSERVER_MEMORY": "ture"}).returncode == 2


@pytest.mark.sqlite
def test_flags_beat_the_environment_and_blank_variables_count_as_unset(start, home):
    env = {
        "THINKSERVER_TOOLSETS": "stages",
        "MCP_STORAGE_DIR": "~/there",
        "THINKSERVER_PROJECT": " ",
    }
    start("--toolsets", " Reference ,", env=env).think("Found")
    assert "Found" in output("--storage-dir", home / "there", "show")


def read_terminal(master, until):
    seen = b""
    while until not in seen:
        seen += os.read(master, 4096)
    return seen


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
@pytest.mark.needs("terminal")
def test_on_a_terminal_it_says_that_it_waits_and_uses_colour(project, env, coloured):
    master, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"} | env
    with subprocess.Popen(
        [COMMAND], stdin=terminal, stdout=terminal, stderr=terminal, env=environment
    ):
        read_terminal(master, b"waiting for an MCP host")
        os.write(master, line(modern_call("sequentialthinking", step())) + b"\x04")
        assert (b"\x1b[" in read_terminal(master, "┘".encode())) == coloured
    subprocess.run([COMMAND, "show"], stdout=terminal, env=environment, check=True)
    assert (b"\x1b[" in read_terminal(master, b"A step.")) == coloured
    os.close(master)
    os.close(terminal)


def test_json_logs_are_one_object_a_line(start):
    host = start("--log-level", "DEBUG", "--log-format", "json")
    host.think()
    events = [json.loads(each) for each in host.stop().splitlines()]
    assert [(each["level"], each.get("method")) for each in events] == [
        *(("info", None), ("debug", "initialize"), ("debug", "tools/call"))
    ]


@pytest.mark.sqlite
def test_the_default_path_imports_little(start):
    host = start(env={"PYTHONPROFILEIMPORTTIME": "1", "DISABLE_THOUGHT_LOGGING": "true"})
    host.result("tools/list")
    host.think()
    loaded = {each.rpartition("|")[2].strip() for each in host.stop().splitlines()}
    assert "sqlite3" in loaded
    heavy = {
        "asyncio",
        "structlog",
        "logging",
        "uvicorn",
        "hashlib",
        "thinkserver.api",
        "thinkserver.transports.http",
    }
    assert not loaded & heavy


@pytest.mark.parametrize("limit", ["0", "5.0", "-1", "1" * 16])
def test_a_flag_takes_only_a_whole_number_above_zero(limit):
    done = run("search", "x", f"--limit={limit}")
    assert (done.returncode, "is not a whole number above 0" in done.stderr) == (2, True)
