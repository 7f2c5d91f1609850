import os
import shutil

import pytest


@pytest.fixture(autouse=True)
def programs(tmp_path, project, monkeypatch):
    """The whole PATH, so that no test finds a real host's command."""
    folder = tmp_path / "programs"
    folder.mkdir()
    if git := shutil.which("git"):
        (folder / "git").symlink_to(git)
    monkeypatch.setenv("PATH", str(folder))
    for name in list(os.environ):
        if name.startswith(("CLAUDE_", "CODEX_", "GEMINI_", "PI_")):
            monkeypatch.delenv(name)
    return folder
