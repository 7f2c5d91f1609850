"""The lines that a decision wrote, on every engine."""

import pytest

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.recording.edits import MOST_FILES
from thinkserver.thinking.text import fingerprints
from thinkserver.thinking.transfer import exporting, importing

LINES = {"a.py": frozenset({0, 7, 2**32 - 1}), "emptied.py": frozenset()}


def journal_with(store, **lines_by_name):
    journal = Journal(store, Scope(Project("p")))
    for name, lines in lines_by_name.items():
        journal.load(name, Contents([Thought(name, 1, 1)], files=("named.py",), lines=lines))
    return journal


def test_a_fingerprint_ignores_white_space_and_short_lines():
    written = fingerprints.to_keep("if retries > 3:\n    give_up(request)\n} else {\n")
    assert len(written) == 2
    assert fingerprints.to_keep("\t\tgive_up( request )\r\n\tif retries>3:\r\n") == written


def test_lines_outlast_an_export_and_a_copy(new_store):
    source, imported, copied = journal_with(new_store(), s=LINES), new_store(), new_store()
    exported = exporting.export("s", source.contents("s"))
    journal_with(imported).load("s", importing.parse(exported).contents)
    list(source.copy_to(journal_with(copied), list(source.sessions())))
    for store in (imported, copied):
        contents = journal_with(store).contents("s")[1]
        assert (contents.lines, contents.files) == (LINES, ("a.py", "emptied.py", "named.py"))


@pytest.mark.parametrize("lines", ['{"../a": [1]}', '{"a": [-1]}', '{"a": [4294967296]}'])
def test_an_import_refuses_what_is_no_path_or_fingerprint(lines):
    with pytest.raises(InvalidInputError):
        importing.parse(f'{{"thoughts": [], "lines": {lines}}}'.encode())


def test_a_file_gives_its_newest_live_decisions(new_store):
    journal = journal_with(store := new_store(), a=LINES, b=LINES, c=LINES, d=LINES)
    d, c, b, _ = journal.sessions()
    journal.erase([d])
    with store.read(DEFAULT_DEADLINE) as reader:
        found = reader.on_file("a.py", reader.repositories(), 2)
        assert list(found.items()) == [(c.key, LINES["a.py"]), (b.key, LINES["a.py"])]
        assert reader.on_file("named.py", reader.repositories(), 1) == {c.key: frozenset()}
        assert reader.on_file("a.py", (99,), 2) == reader.lines(d.key) == {}


def test_a_file_is_asked_about_by_its_lines(new_store):
    others = {"other": {"a.py": frozenset({1})}, "elsewhere": {"b.py": frozenset({7})}}
    journal = journal_with(store := new_store(), author=LINES, **others)
    journal.load("namer", Contents([Thought("named", 1, 1)], files=("a.py",)))
    keys = {name: session.key for session, name in journal.sessions().items()}
    with store.read(DEFAULT_DEADLINE) as reader:
        found = reader.on_file("a.py", reader.repositories(), 9, frozenset({7, 8}))
    assert found == {keys["namer"]: frozenset(), keys["author"]: LINES["a.py"]}


def test_one_decision_keeps_only_so_much(new_store):
    sweep = {f"{number}.py": frozenset(range(1000)) for number in range(MOST_FILES + 1)}
    lines = journal_with(new_store(), sweep=sweep).contents("sweep")[1].lines
    assert sorted(map(len, lines.values())) == [200] * (MOST_FILES - 5) + [1000] * 5
