import json

import pytest

from tests.support import CASES, load, output

EXPORTS = ["format-1/export.json", "format-2/export.json", "import/pi-export.json"]
PI_EXPORT = (CASES / "import/pi-export.json").read_bytes()
OTHERS = {
    "app.py": b"print('mine')\n",
    ".git/config": b"[core]\n",
    "package.json": b'{"name": "mine"}',
    "manifest.json": b'{\n  "schemaVersion": 2,\n  "layers": []\n}',
    "notes.json": b'{"thoughts": ["mine"]}',
    "annotated.json": PI_EXPORT + b"My own remarks.",
    "deep.json": b'{"a":' * 100_000,
    "binary": b'{"exportedAt": "\xff"}',
}


def test_export_session_leaves_every_other_file_as_it_is(start, project):
    host = start("--toolsets", "stages")
    for name, content in OTHERS.items():
        (project / name).write_bytes(content)
        assert "is not an export" in host.error("export_session", file_path=name), name
        assert (project / name).read_bytes() == content


def test_export_session_replaces_an_export_or_an_empty_file(start, project):
    host, target = start("--toolsets", "stages"), project / "out.json"
    for content in [b"", *((CASES / name).read_bytes() for name in EXPORTS)]:
        target.write_bytes(content)
        host.data("export_session", file_path="out.json", session_id="fresh")
        assert json.loads(target.read_bytes())["sessionId"] == "fresh"


def test_a_person_overwrites_what_they_name(project):
    load("plan", "Index the orders.")
    for command in ("export", "show"):
        (project / "notes").write_text("Old notes")
        output(command, "plan", "-o", "notes")
        assert "Index the orders." in (project / "notes").read_text()


@pytest.mark.sqlite
def test_export_session_makes_nothing_that_another_program_would_run(start, project, home, storage):
    host = start("--toolsets", "stages")
    (home / ".zshrc").touch()
    hidden = [home / ".bash_profile", home / ".ssh/rc", project / ".git/hooks/pre-commit"]
    for path in (*hidden, home / ".zshrc"):
        assert "hidden" in host.error("export_session", file_path=str(path)), path
    assert not any(path.exists() for path in hidden)
    host.data("export_session", file_path=str(storage / "exports/out.json"))
    load("mine", "A step.")
    output("export", "mine", "-o", ".mine.json")
    host.data("export_session", file_path=".mine.json")
