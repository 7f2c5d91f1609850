"""Install the harness as a server's author does, outside the checkout. These need an index."""

import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support import COMMAND, ROOT

pytestmark = pytest.mark.install

TOOLS = Path(sys.executable).parent
PYTHON = ["--python", sys.executable]


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "a checkout"
    ignored = shutil.ignore_patterns(".*", "node_modules", "__pycache__")
    shutil.copytree(ROOT / "conformance", copy / "conformance", ignore=ignored)
    shutil.copy(ROOT / "pyproject.toml", copy)
    return copy


def test_the_wheel_and_the_sdist_hold_the_harness_alone(checkout, tmp_path):
    source = checkout / "conformance"
    subprocess.run([TOOLS / "uv", "build", "-q", *PYTHON, "-o", tmp_path, source], check=True)
    harness = {p.relative_to(source / "harness").as_posix() for p in source.glob("harness/**/*.py")}
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        installed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert installed == {f"thinkserver_conformance/{name}" for name in harness}
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        packed = {name.split("/")[1] for name in sdist.getnames()}
    assert packed - {".gitignore"} == {"harness", "pyproject.toml", "README.md", "PKG-INFO"}


def test_uvx_runs_it_from_a_git_url_in_any_folder(checkout, project, schema_folder, monkeypatch):
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        subprocess.run(["git", *step], cwd=checkout, stdout=subprocess.DEVNULL, check=True)
    monkeypatch.delenv("PYTHONPATH")
    url = f"git+{checkout.as_uri()}#subdirectory=conformance"
    harness = [TOOLS / "uvx", *PYTHON, "--from", url, "thinkserver-conformance"]
    options = ["--json", "--revision", "2026-07-28", "--schemas", schema_folder]
    report = json.loads(subprocess.check_output([*harness, *options, "--", COMMAND, "--memory"]))
    statuses = {check["id"]: check["status"] for check in report["checks"]}
    assert report["verdicts"] == {"2026-07-28": "passed"}
    assert statuses["results.json-schema"] == statuses["tools.valid-schemas"] == "passed"
