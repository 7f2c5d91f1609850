"""What needs neither the team extra nor a server."""

import subprocess
import sys

import pytest

from conformance.interop.serving import http_server
from tests.support import COMMAND, run
from tests.team.support import http

LOGIN = (
    "--http",
    "0",
    "--oauth-issuer",
    "http://127.0.0.1:1",
    "--public-url",
    "http://localhost/mcp",
)


@pytest.mark.parametrize("flags", [("--store", "postgresql://127.0.0.1:1/none"), LOGIN])
def test_without_the_extra_a_flag_says_how_to_install_it(project, tmp_path, flags):
    for name in ("psycopg", "jwt"):
        (tmp_path / f"{name}.py").write_text("raise ModuleNotFoundError")
    done = run(*flags, env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode
    assert done.stderr.endswith("pip install '.[team]' or uv tool install '.[team]'\n")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--store", "/a/folder"), "must start with postgresql://"),
        (LOGIN[2:], "needs all of --http"),
        (LOGIN[:4], "needs all of --http"),
        ((*LOGIN, "--files-root", "."), "the file tools are off"),
    ],
)
def test_flags_that_do_not_fit_are_refused(project, flags, cause):
    done = run(*flags)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_healthz_says_when_a_file_cannot_be_used(project, storage):
    storage.mkdir()
    (storage / "thinkserver.db").write_text("No database. " * 100)
    with http_server([COMMAND]) as port:
        assert http(port, "/healthz").status == 503
        (storage / "thinkserver.db").unlink()
        assert http(port, "/healthz").status == 200


def test_a_server_on_sqlite_loads_nothing_of_a_teams(project):
    script = "import sys; from thinkserver.cli.main import main; main([]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], input="", text=True)
    assert "thinkserver.app" in loaded
    assert not [it for it in ("postgres", ".team", "sharing", "following", "jwt") if it in loaded]
