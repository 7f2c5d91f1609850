import os
import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def programs(tmp_path, project, monkeypatch):
    """The whole PATH, so that no test finds a real host's command."""
    folder = tmp_path / "programs"
    folder.mkdir()
    places, git = [str(folder)], shutil.which("git")
    if git and sys.platform == "win32":  # where it has a folder to itself, and needs what is there
        places.append(str(Path(git).parent))
    elif git:
        (folder / "git").symlink_to(git)
    monkeypatch.setenv("PATH", os.pathsep.join(places))
    for name in list(os.environ):
        if name.startswith(("CLAUDE_", "CODEX_", "GEMINI_", "PI_")):
            monkeypatch.delenv(name)
    return folder
