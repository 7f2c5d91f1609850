"""Run every group of checks, or those that are named."""

import subprocess
import sys

from conformance.interop import official
from conformance.interop.hosts import capture, harmless, over_http, scenarios

_GROUPS = {
    "official": official.checks,
    "claude-code": scenarios.claude_code,
    "capture": capture.claude_code,
    "capture-terminal": capture.terminal,
    "capture-plugin": capture.plugin,
    "capture-elsewhere": capture.elsewhere,
    "url": over_http.checks,
    "plugin": scenarios.plugin,
    "codex": scenarios.codex,
    "copilot": scenarios.copilot,
    "gemini": scenarios.gemini,
    "harmless": harmless.checks,
    "bundle": scenarios.bundle,
}


def main(groups: list[str]) -> int:
    if unknown := set(groups) - set(_GROUPS):
        raise SystemExit(f"There is no group {min(unknown)!r}. Choose from {', '.join(_GROUPS)}.")
    passed = failed = 0
    for group in groups or _GROUPS:
        for name, check in _GROUPS[group]():
            try:
                check()
            except (AssertionError, subprocess.TimeoutExpired) as error:
                print(f"{error}\nFAIL  {group}: {name}", flush=True)
                failed += 1
            else:
                print(f"ok    {group}: {name}", flush=True)
                passed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
