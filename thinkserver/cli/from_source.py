# /// script
# requires-python = ">=3.10"
# dependencies = ["msgspec>=0.19,<0.24", "structlog>=24.1,<27"]
# ///
"""Runs the command from the source around this file, for the plugin and the bundle.

`uv run` keeps an environment for the dependencies above. Nothing is built, so there is no old build
to run after an update, and no index to ask once that environment exists.
"""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])
    from thinkserver.cli.main import main

    sys.exit(main())
