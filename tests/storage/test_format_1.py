"""What release 1.0.0 stored must open whole in every later one."""

import json
import shutil

import pytest

from tests.support import CASES, output

FORMAT_1 = CASES / "format-1"
EXPORTED = json.loads((FORMAT_1 / "export.json").read_bytes())


@pytest.fixture(params=["store", "export"])
def source(request, project, storage, monkeypatch):
    monkeypatch.setenv("THINKSERVER_PROJECT", "fixture")
    if request.param == "store":
        storage.mkdir()
        shutil.copy(FORMAT_1 / "thinkserver.db", storage)
    else:
        output("import", FORMAT_1 / "export.json")


def test_every_field_of_format_1_is_there_and_the_session_goes_on(source, start):
    assert json.loads(output("export", "everything"))["thoughts"] == EXPORTED["thoughts"]
    assert "Now use the shell" in output("show", "everything", "--original")
    host = start()
    assert "Branches: queries adopted" in host.text("resume_thinking", sessionId="everything")
    assert "superseded by #3" in host.text("search_thoughts", query="disk")
    assert host.think("Later", 5, sessionId="everything")["thoughtHistoryLength"] == 7


@pytest.mark.parametrize("source", ["store"], indirect=True)
def test_its_trash_and_its_other_project_are_there(source):
    output("restore", "binned")
    assert "Cleared long ago." in output("show", "binned")
    assert "in another project" in output("show", "--project", "second")
