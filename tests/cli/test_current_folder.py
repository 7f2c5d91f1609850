"""Windows looks for a program in the current folder first, where a repository could supply it."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import COMMAND, output, run

pytestmark = pytest.mark.sqlite
HERE = {"PATH": "."}


def test_setup_runs_no_host_from_it(project, home):
    shutil.copy(COMMAND, Path(COMMAND).with_stem("claude").name)
    output("setup", "claude-code", "--yes", env=HERE)
    assert "thinkserver" in json.loads((home / ".claude.json").read_bytes())["mcpServers"]


def test_doctor_runs_no_hook_from_it(project, home):
    shutil.copy(COMMAND, project)
    hook = {"type": "command", "command": "thinkserver hook gemini"}
    (home / ".gemini").mkdir()
    settings = {"hooks": {"BeforeAgent": [{"hooks": [hook]}]}}
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    assert "thinkserver is not on the PATH" in run("doctor", env=HERE).stdout


def test_a_host_is_given_the_script_that_was_run(start, tmp_path):
    """As after `pip install --user`. The other way, `python -m`, imports from that folder."""
    script = shutil.copy(COMMAND, tmp_path)
    printed = start("config", "cursor", version=None, command=[script]).process.stdout.read()
    assert json.loads(printed)["mcpServers"]["thinkserver"]["command"] == script
