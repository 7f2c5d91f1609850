"""`python -m conformance -- COMMAND...` examines a stdio MCP server."""

import sys

from conformance.harness.cli import main

if __name__ == "__main__":
    sys.exit(main(program="python -m conformance"))
