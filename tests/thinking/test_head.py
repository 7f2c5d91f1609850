"""git's answer on HEAD is kept, and is never out of date."""

import pytest

from tests.support import commit, git, make_repository
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects import git as asking

MOVES = [
    ["commit", "--allow-empty", "--message", "Next"],
    ["switch", "--create", "topic/deep"],
    ["commit", "--allow-empty", "--message", "On a branch"],
    ["pack-refs", "--all"],
    ["reset", "--hard", "HEAD~"],
    ["branch", "--move", "topic/renamed"],
    ["switch", "--detach"],
    ["commit", "--allow-empty", "--message", "Detached"],
    ["switch", "--orphan", "unborn"],
    ["commit", "--allow-empty", "--message", "Born"],
]


@pytest.mark.parametrize("is_linked", [False, True])
def test_it_follows_every_move_and_asks_git_only_after_one(tmp_path, monkeypatch, is_linked):
    folder = make_repository(tmp_path / "main")
    commit(folder, {"a.py": "a = 1\n"})
    if is_linked:
        git(folder, "worktree", "add", folder := tmp_path / "linked")
    asked, ask = [], asking.head
    monkeypatch.setattr(asking, "head", lambda it: asked.append(it) or ask(it))
    for move in MOVES:
        git(folder, *move)
        assert {checkout.head(folder) for _ in range(3)} == {checkout.Head(*ask(folder))}, move
    asked.clear()
    git(folder, "status")
    checkout.head(folder)
    assert not asked
