"""Install the package as users do, outside the checkout. These need a package index."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT, output, stored_texts

pytestmark = pytest.mark.install

TOOLS = Path(sys.executable).parent
UV = str(TOOLS / "uv")


def check(*command, **options):
    subprocess.run(command, check=True, **options)


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "a checkout"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "node_modules", "__pycache__"))
    return copy


@pytest.fixture
def wheel(checkout, tmp_path):
    check(UV, "build", "--quiet", "--python", sys.executable, "--out-dir", tmp_path, checkout)
    return next(tmp_path.glob("*.whl"))


@pytest.fixture
def git_url(checkout):
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        check("git", *step, cwd=checkout, stdout=subprocess.DEVNULL)
    return f"git+{checkout.as_uri()}"


def test_the_wheel_holds_the_package_alone(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"thinkserver"}
    assert {"thinkserver/py.typed", "thinkserver/views/page.css"} <= set(names)


@pytest.mark.parametrize("source", ["wheel", "git_url"])
@pytest.mark.parametrize("installer", ["pip", "uvx"])
def test_an_install_records_a_thought(request, start, storage, tmp_path, source, installer):
    package = str(request.getfixturevalue(source))
    if installer == "pip":
        check(sys.executable, "-m", "venv", tmp_path / "env")
        check(tmp_path / "env/bin/pip", "install", "--quiet", package)
        command = [tmp_path / "env/bin/thinkserver"]
    else:
        command = [TOOLS / "uvx", "--python", sys.executable, "--from", package, "thinkserver"]
    start(command=command).think("Installed")
    assert stored_texts(storage) == ["Installed"]


def test_the_plugins_entry_starts_the_server_in_the_users_project(start, checkout, project):
    (project / "uv.toml").write_text("this would stop uv, if it were read")
    (entry,) = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())["mcpServers"].values()
    arguments = [each.replace("${CLAUDE_PLUGIN_ROOT}", str(checkout)) for each in entry["args"]]
    path = {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}
    start(command=[entry["command"], *arguments], env=path).think("From the plugin")
    assert "From the plugin" in output("show")


def test_the_dockerfiles_steps_work_without_an_engine(start, tmp_path):
    image, settings = tmp_path / "image", {}
    (image / "src").mkdir(parents=True)
    source = (ROOT / ".docker/Dockerfile").read_text()
    for keyword, rest in re.findall(r"^([A-Z]+) (.*)", source, re.M):
        settings[keyword] = rest = re.sub(r"/(src|opt|data)\b", rf"{image}/\1", rest)
        if keyword == "COPY":
            check("cp", "-r", *rest.split(), cwd=ROOT)
        elif keyword == "RUN":
            step = rest if os.geteuid() == 0 else re.sub(r"chown \S+", "test -d", rest)
            check("sh", "-c", step.replace("python -m", f"'{sys.executable}' -m"))
    environment = dict(pair.split("=") for pair in settings["ENV"].split())
    command = json.loads(settings["ENTRYPOINT"])
    start(command=command, env=environment, cwd=settings["WORKDIR"]).think("Contained")
    assert stored_texts(Path(settings["VOLUME"])) == ["Contained"]
    assert int(settings["USER"].partition(":")[0]) > 0
