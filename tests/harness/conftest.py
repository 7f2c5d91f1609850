import json
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.harness.protocol import REVISIONS

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _child_environment(tmp_path, tmp_path_factory, monkeypatch):
    """Children find the checkout, and a home folder that is not the real one."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for name in ("HOME", "USERPROFILE", "XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    # Hundreds of servers start here, and cached bytecode halves each start.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))


@pytest.fixture
def conformance():
    """Run the harness as a user would."""

    def run(*arguments):
        command = [sys.executable, "-m", "conformance", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)

    return run


@pytest.fixture
def schema_folder(tmp_path):
    """Stand-ins for the published schemas: ids are required, and one key is forbidden."""
    definitions = {
        "JSONRPCMessage": {
            "required": ["jsonrpc"],
            "properties": {"id": {"type": ["string", "integer"]}},
        },
        "ListToolsResult": {"properties": {"forbidden": False}},
    }
    for revision in REVISIONS:
        (tmp_path / f"{revision}.json").write_text(json.dumps({"$defs": definitions}))
    return tmp_path
