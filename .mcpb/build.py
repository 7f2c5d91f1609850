"""Build the MCPB file for Claude Desktop: `python .mcpb/build.py FOLDER`.

It holds the source and a list of the dependencies, which the host installs with uv. So one file
serves every platform.
"""

import json
import re
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from thinkserver import __version__

ROOT = Path(__file__).parents[1]


def build(folder: Path) -> Path:
    manifest = json.loads((ROOT / ".mcpb/manifest.json").read_text("utf-8"))
    script = (ROOT / manifest["server"]["entry_point"]).read_text("utf-8")
    requirements = re.findall(r"^# ([\w-]+ = .*)", script, re.MULTILINE)
    project = ["[project]", 'name = "thinkserver"', f'version = "{__version__}"', *requirements]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"thinkserver-{__version__}.mcpb"
    with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as bundle:
        bundle.writestr("manifest.json", json.dumps(manifest | {"version": __version__}, indent=2))
        bundle.writestr("pyproject.toml", "\n".join(project) + "\n")
        for file in sorted((ROOT / "thinkserver").rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                bundle.write(file, file.relative_to(ROOT))
    return path


if __name__ == "__main__":
    print(build(Path(sys.argv[1])))
