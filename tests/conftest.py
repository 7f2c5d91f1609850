import compileall
import getpass
import os
import subprocess
import sys
from contextlib import closing
from io import BytesIO
from zipfile import ZipFile

import pytest
from hypothesis import HealthCheck, settings

from tests.needs import lack, need
from tests.support import ROOT, Host, make_empty_repository
from tests.team.postgres import scratch_server

FIRST_RELEASE, SECOND_RELEASE, THIRD_RELEASE = "0db1f9c", "2802ce6", "cb23a2a"
ON_BOTH_ENGINES = {ROOT / "tests" / name for name in ("cli", "hosts", "thinking", "toolsets")}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_sessionstart():
    """Where bytecode is not written, each process of each test would compile the edited files."""
    compileall.compile_dir(ROOT / "thinkserver", quiet=1)


def pytest_generate_tests(metafunc):
    """A test of behaviour that works in a project runs on each engine, unless marked `sqlite`."""
    test = metafunc.definition
    is_of_behaviour = ON_BOTH_ENGINES & set(test.path.parents) and "project" in test.fixturenames
    if is_of_behaviour and not test.get_closest_marker("sqlite"):
        engines = ["sqlite", pytest.param("postgres", marks=pytest.mark.team)]
        metafunc.parametrize("engine", engines, indirect=True)


def pytest_itemcollected(item):
    for marker in list(item.iter_markers("needs")):
        if reason := lack(*marker.args):
            item.add_marker(pytest.mark.skip(reason))


@pytest.fixture(autouse=True)
def engine(request, home, monkeypatch):
    """The name of the engine on which every server and command of the test keeps its store."""
    name = getattr(request, "param", "sqlite")
    if name == "postgres":
        server = request.getfixturevalue("postgres")
        url = server.new_database(f"TEMPLATE {request.getfixturevalue('empty_store')}")
        request.addfinalizer(lambda: server.drop_database(url))  # noqa: PT021
        monkeypatch.setenv("THINKSERVER_STORE", url)
    return name


@pytest.fixture
def by(engine):
    """The words for the author in a session's line. Only a shared store has authors."""
    return f" · by {getpass.getuser()}" * (engine == "postgres")


@pytest.fixture(scope="session")
def postgres():
    with scratch_server(syncs=False) as server:
        yield server


@pytest.fixture(scope="session")
def empty_store(postgres):
    """The name of a database with the tables in place, which is quicker to copy than to make."""
    from thinkserver.stores.postgres.store import PostgresStore  # needs the team extra

    url = postgres.new_database()
    with closing(PostgresStore(url)) as store:
        store.shared_key()
    return url.rpartition("/")[2]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has its own home and project folders, and none of the user's settings."""
    ours = ("THINKSERVER_", "MCP_", "SEQ_THINK_", "MAX_", "DISABLE_THOUGHT_", "XDG_", "GIT_")
    of_hosts = ("CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_", "PI_", "APPDATA", "LOCALAPPDATA")
    for name in [name for name in os.environ if name.startswith(ours + of_hosts)]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("NO_COLOR", raising=False)
    (tmp_path / "home").mkdir()
    make_empty_repository(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def storage(home):
    return home / ".mcp_sequential_thinking"


@pytest.fixture
def start(project):
    """Starts real servers, and sees to it that none outlives the test."""
    hosts = []

    def start_server(*flags, **options):
        hosts.append(Host(*flags, **options))
        return hosts[-1]

    yield start_server
    for host in hosts:
        host.kill()


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    return release(FIRST_RELEASE, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def second_release(tmp_path_factory):
    return release(SECOND_RELEASE, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def third_release(tmp_path_factory):
    return release(THIRD_RELEASE, tmp_path_factory.mktemp("release"))


def release(commit, folder):
    """The command that runs it, taken from the repository's history."""
    need("git")
    archive = subprocess.run(
        ["git", "archive", "--format=zip", commit, "thinkserver"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip("needs the repository's history")
    ZipFile(BytesIO(archive.stdout)).extractall(folder)
    launch = f"import runpy, sys; sys.path[0] = {str(folder)!r}; runpy.run_module('thinkserver')"
    return [sys.executable, "-c", launch]
