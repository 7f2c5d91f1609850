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
PLUGIN = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())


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


@pytest.fixture
def with_uv(monkeypatch):
    monkeypatch.setenv("PATH", f"{TOOLS}{os.pathsep}{os.environ['PATH']}")


def filled(entry, variable, value):
    return [word.replace(variable, str(value)) for word in (entry["command"], *entry["args"])]


def plugin_command(root):
    (entry,) = PLUGIN["mcpServers"].values()
    return filled(entry, "${CLAUDE_PLUGIN_ROOT}", root)


def plugin_hook(root, **event):
    group, _ = PLUGIN["hooks"][event["hook_event_name"]]
    return subprocess.run(
        group["hooks"][0]["command"],
        shell=True,
        input=json.dumps(event),
        env=os.environ | {"CLAUDE_PLUGIN_ROOT": str(root)},
        capture_output=True,
        text=True,
    )


@pytest.mark.usefixtures("with_uv")
def test_the_plugin_runs_in_the_users_project_whatever_that_holds(start, checkout, project):
    for name in ("uv.toml", "pyproject.toml", ".python-version"):
        (project / name).write_text("this would stop uv, if it were read")
    start(command=plugin_command(checkout)).think("From the plugin")
    assert "From the plugin" in output("show")
    done = plugin_hook(checkout, hook_event_name="SessionStart", source="startup")
    assert "From the plugin" in done.stdout


@pytest.mark.usefixtures("with_uv")
def test_the_plugin_runs_its_updated_source_with_no_index(start, checkout, home):
    start(command=plugin_command(checkout)).stop()
    (checkout / "thinkserver/version.py").write_text('__version__ = "99.0.0"')
    for index in (home / ".cache/uv").glob("simple-*"):
        shutil.rmtree(index)
    server = start(command=plugin_command(checkout), env={"UV_OFFLINE": "1"})
    assert server.greeting["serverInfo"]["version"] == "99.0.0"


@pytest.mark.usefixtures("with_uv")
def test_a_plugin_that_cannot_install_blocks_nothing(checkout, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    done = plugin_hook(checkout, hook_event_name="SessionStart")
    assert (done.returncode, done.stdout) == (0, "")
    assert "msgspec" in done.stderr


@pytest.mark.usefixtures("with_uv")
def test_the_bundle_runs_as_its_manifest_says(start, tmp_path):
    check(sys.executable, ROOT / ".mcpb/build.py", tmp_path)
    unpacked = tmp_path / "an extension"
    shutil.unpack_archive(next(tmp_path.glob("*.mcpb")), unpacked, "zip")
    manifest = json.loads((unpacked / "manifest.json").read_text())
    entry, project = manifest["server"]["mcp_config"], manifest["user_config"]["project"]["default"]
    settings = {k: v.replace("${user_config.project}", project) for k, v in entry["env"].items()}
    server = start(command=filled(entry, "${__dirname}", unpacked), env=settings)
    server.think("Bundled")
    assert "Bundled" in output("show", "--project", project)
    assert server.greeting["serverInfo"]["version"] == manifest["version"]
    served = server.result("tools/list")["tools"]
    assert [tool["name"] for tool in served] == [tool["name"] for tool in manifest["tools"]]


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
