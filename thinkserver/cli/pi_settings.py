"""The settings files of pi-sequential-thinking."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from thinkserver.lenient import json_text

_SECTION = "pi-sequential-thinking"


class SettingsFile(NamedTuple):
    source: str
    path: Path
    values: dict[str, Any]


def read(custom: str | None, project: str, warnings: list[str]) -> list[SettingsFile]:
    """In order of precedence. A custom file stands in for both of pi's own."""
    if custom:
        candidates = {"config_file": Path(custom).expanduser()}
    else:
        local = Path(".pi/settings.json")
        in_project = local if local.exists() or not Path(project).is_absolute() else project / local
        candidates = {
            "project_settings": in_project,
            "global_settings": Path("~/.pi/agent/settings.json").expanduser(),
        }
    files = []
    for source, path in candidates.items():
        try:
            files.append(SettingsFile(source, path, _values(path, may_be_flat=bool(custom))))
        except (OSError, ValueError, msgspec.DecodeError) as error:
            if custom or not isinstance(error, FileNotFoundError | NotADirectoryError):
                warnings.append(f"{path} is ignored: {getattr(error, 'strerror', error)}")
    return files


def _values(path: Path, *, may_be_flat: bool) -> dict[str, Any]:
    document = json_text.decode_file(path.read_bytes())
    if isinstance(document, dict):
        document = document.get(_SECTION, document if may_be_flat else None) or {}
    if not isinstance(document, dict):
        raise ValueError("the settings must be a JSON object")
    return {key: value for key, value in document.items() if value != ""}
