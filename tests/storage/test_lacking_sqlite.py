"""A SQLite that cannot do the job is named as the cause, and a sound store is not blamed."""

import os
import subprocess
import sys

import pytest

from tests.support import load, run, step

# SQLite calls this for each new connection, after it has added its own modules.
WITHOUT_MODULES = """
import _sqlite3, ctypes
library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
kept = (ctypes.c_char_p * 2)({kept!r}, None)
drop = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(
    lambda db: library.sqlite3_drop_modules(ctypes.c_void_p(db), kept)
)
library.sqlite3_auto_extension(drop)
"""
TOO_OLD = (
    "import sqlite3; sqlite3.sqlite_version_info = 3, 22, 0; sqlite3.sqlite_version = '3.22.0'"
)


def python_with(project, code):
    try:
        exec(code.partition("library.sqlite3_auto")[0] + "library.sqlite3_drop_modules", {})
    except (AttributeError, OSError):
        pytest.skip("needs a SQLite whose functions ctypes can reach")
    (project / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(project)}


@pytest.mark.parametrize(("kept", "lacking"), [(b"json_each", "FTS5"), (b"fts5", "JSON")])
def test_a_missing_extension_is_named(start, project, kept, lacking):
    load("s", "A quokka")
    env = python_with(project, WITHOUT_MODULES.format(kept=kept))
    probe = "import sqlite3; sqlite3.connect(':memory:').execute('SELECT * FROM json_each(1)')"
    has_json = not subprocess.run([sys.executable, "-c", probe], env=os.environ | env).returncode
    if lacking == "JSON" and has_json:
        pytest.skip("this SQLite makes json_each on demand, so it cannot be taken away")
    said = [
        start(env=env).error("search_thoughts", query="quokka"),
        run("search", "quokka", env=env).stderr,
        run("doctor", env=env).stdout,
    ]
    for text in said:
        assert f"SQLite was built without {lacking}" in text
        assert "damaged" not in text
        assert "aside" not in text
    if lacking == "FTS5":
        assert "warning" not in start(env=env).think("A quokka is still recorded")


def test_a_sqlite_that_is_too_old_is_named(start, project):
    load("s", "A quokka")
    (project / "sitecustomize.py").write_text(TOO_OLD)
    env, cause = {"PYTHONPATH": str(project)}, "has SQLite 3.22.0, and 3.24 or later is needed"
    assert cause in start(env=env).error("sequentialthinking", **step())
    assert cause in run("sessions", env=env).stderr
    assert cause in run("doctor", env=env).stdout
