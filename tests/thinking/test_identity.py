"""A repository is known by what it is, and never by where it lies."""

import json
import shutil
from contextlib import closing

import pytest

import thinkserver
from tests.support import git, listed, make_repository, output, run, step
from thinkserver.stores.sqlite.index_files import MOST_KEPT


@pytest.mark.parametrize("origins", [(None, None), ("git@a.invalid:a/a", "git@b.invalid:b/b")])
def test_another_repository_at_the_same_path_starts_empty(start, tmp_path, origins):
    place = make_repository(tmp_path / "client", origins[0])
    running = start("--project", place)
    running.decide("plan", "What does A charge?", "A secret rate.")
    shutil.rmtree(place)
    make_repository(place, origins[1])
    assert listed(cwd=place) == {}
    assert "secret" not in running.text("search_thoughts", query="secret rate")
    host = start(cwd=place)
    assert "related" not in host.decide("plan", "What does B charge?", "Its own rate.")
    assert listed(cwd=place)["plan"]["thoughts"] == 2
    output("copy", "--to", tmp_path / "team", cwd=place)
    copied = output("sessions", "--all-projects", "--storage-dir", tmp_path / "team")
    assert ("Its own rate" in copied, "secret" in copied) == (True, False)
    if origins[0]:
        again = make_repository(tmp_path / "again", origins[0])
        assert listed(cwd=again)["plan"]["conclusion"] == "A secret rate."


def test_a_changed_origin_joins_nobody_else(start, tmp_path):
    names = "mine", "old", "new"
    mine, old, new = (
        make_repository(
            tmp_path / name, f"https://example.invalid/{'new' if name == 'new' else 'old'}"
        )
        for name in names
    )
    start(cwd=mine).think(sessionId="before")
    git(mine, "remote", "set-url", "origin", "https://example.invalid/new")
    start(cwd=mine).think(sessionId="after")
    seen = [set(listed(cwd=each)) for each in (mine, old, new)]
    assert seen == [{"before", "after"}, {"before"}, {"after"}]


def test_without_git_the_stored_answer_counts(start, tmp_path):
    one, two = (make_repository(tmp_path / it, "https://example.invalid/o/r") for it in "12")
    start(cwd=one).think(sessionId="one")
    start(cwd=two).think(sessionId="two")
    start(cwd=two, env={"PATH": ""}).think(sessionId="blind")
    assert (
        listed(cwd=two, env={"PATH": ""}).keys()
        == listed(cwd=one).keys()
        == {"one", "two", "blind"}
    )


def test_erasing_covers_what_the_lists_show(start, tmp_path):
    main = make_repository(tmp_path / "main")
    git(main, "worktree", "add", tmp_path / "linked")
    for name in ("one", "two"):
        old = json.dumps([step(timestamp="2020-01-01")])
        output("import", "-", "--session", name, stdin=old, cwd=tmp_path / "linked")
    git(main, "worktree", "remove", tmp_path / "linked")
    assert "Erased 1 session" in output("delete", "one", "--yes", cwd=main)
    assert "Erased 1 session" in output("prune", "--older-than", "1d", "--yes", cwd=main)
    assert "no sessions" in run("sessions", "--all-projects", cwd=main).stderr


@pytest.mark.sqlite
def test_index_files_do_not_outlive_their_repository(start, storage):
    for number in range(MOST_KEPT + 2):
        with closing(thinkserver.ThinkingStore(storage_dir=storage, project=f"p{number}")) as store:
            store.add(thought="A word", thought_number=1, total_thoughts=1, session_id="s")
        with thinkserver.open_journal(storage_dir=storage, project=f"p{number}") as journal:
            assert journal.search("word")
    assert len(list(storage.glob("*-words-*"))) == MOST_KEPT
    output("prune", "--older-than", "0s", "--all-projects", "--yes")
    assert list(storage.glob("*-words-*")) == []
