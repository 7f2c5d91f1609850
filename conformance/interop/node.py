"""Find a recent Node, and install the packages that package.json pins."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent

_OLDEST = 22
_PRIVATE_NODE = FOLDER.parents[1] / ".node"


@cache
def executable() -> str:
    """The one on PATH if it is recent enough; else one from conda-forge, kept in .node/."""
    private = _PRIVATE_NODE / "bin" / "node"
    for candidate in (shutil.which("node"), shutil.which(private)):
        if candidate and _major_version(candidate) >= _OLDEST:
            return candidate
    if not shutil.which("micromamba"):
        raise SystemExit(f"This needs Node {_OLDEST} or later on PATH, or micromamba to get it.")
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(_PRIVATE_NODE)]
    subprocess.run([*create, "--channel", "conda-forge", f"nodejs>={_OLDEST}"], check=True)
    return str(private)


def environment() -> dict[str, str]:
    return os.environ | {"PATH": f"{Path(executable()).parent}{os.pathsep}{os.environ['PATH']}"}


def script(package: str, path: str) -> str:
    return str(modules() / "@modelcontextprotocol" / package / path)


@cache
def modules(project: Path = FOLDER) -> Path:
    folder, manifest = project / "node_modules", project / "package.json"
    stamp = folder / ".package-lock.json"
    if not stamp.exists() or stamp.stat().st_mtime < manifest.stat().st_mtime:
        options = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(["npm", "install", *options], cwd=project, env=environment(), check=True)
    return folder


def _major_version(node: str) -> int:
    return int(subprocess.check_output([node, "--version"], text=True).lstrip("v").split(".")[0])
