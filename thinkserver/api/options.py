"""The arguments that say where thoughts are kept, which every entry to the API shares."""

import os
from pathlib import Path
from typing import Any

from thinkserver.thinking.projects.locating import absolute, find_project
from thinkserver.toolsets.options import Options

PathLike = str | os.PathLike[str]


def options_for(
    storage_dir: PathLike | None, store: str | None, project: PathLike | None, **others: Any
) -> Options:
    if storage_dir is not None and store is not None:
        raise ValueError("Give storage_dir or store, not both")
    found = find_project(project, shared=store is not None)
    given = project if isinstance(project, str) else None
    return Options(
        project=found, project_as_given=given, storage_dir=fixed(storage_dir), store=store, **others
    )


def fixed(path: PathLike | None) -> Path | None:
    """Made absolute now, so that a later change of directory does not move it."""
    return None if path is None else absolute(path)
