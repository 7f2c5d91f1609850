"""What a thought revises, and where it forks.

**Revisions.** `revisesThought` means the latest thought with that number on the same branch, else
on those that the branch came from, nearest first.

**Forks.** `branchFromThought` means the latest thought with that number on the main line, else on
any branch. A branch keeps the first origin that it was given. A branch called `main` is the main
line.
"""

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model.session import Branch
from thinkserver.thinking.model.store import Reader, Row, Tail
from thinkserver.thinking.model.thought import MAIN_LINE, Thought, side_branch


class Placed(msgspec.Struct):
    row: Row
    revises_nothing: bool = False
    forks_from_nothing: bool = False


class Outline:
    """The numbers and branches of one session, read from the store only as they are needed."""

    def __init__(self, reader: Reader, tail: Tail) -> None:
        self.changed_branches: dict[str, Branch] = {}
        self._key = tail.key
        self._last = tail.last
        self._stored = reader if tail.last else None
        self._numbered: dict[int, dict[str | None, int]] = {}
        self._numbers_read: set[int] = set()
        self._stored_parents: dict[str, str | None] | None = None

    def add(self, thought: Thought) -> Placed:
        position = self._last = self._last + 1
        fork = self._fork_point(thought.branch_from) if thought.branch_from else None
        if thought.branch:
            self._extend_branch(thought.branch, position, thought, fork)
        number = thought.revised_number
        revises = self._revised(number, thought.side_branch) if number else None
        by_branch = self._numbered.setdefault(thought.number, {})
        by_branch.pop(thought.branch, None)
        by_branch[thought.branch] = position
        # Models that fill every field name `main` and a thought, and mean no fork by it.
        means_to_fork = thought.branch_from and (thought.side_branch or not thought.branch)
        return Placed(
            Row(position, thought, revises),
            revises_nothing=bool(number and not revises),
            forks_from_nothing=bool(means_to_fork and not fork),
        )

    def _extend_branch(
        self, name: str, position: int, thought: Thought, fork: tuple[int, str | None] | None
    ) -> None:
        branch = self.changed_branches.get(name)
        if branch is None and self._stored:
            branch = next(iter(self._stored.branches(self._key, name)), None)
        branch = branch or Branch(name, "open", None, position, position)
        if fork and branch.origin is None:
            branch = replace(branch, origin=fork[0], parent=fork[1])
        status = thought.branch_status or branch.status
        self.changed_branches[name] = replace(branch, head=position, status=status)

    def _fork_point(self, number: int) -> tuple[int, str | None] | None:
        by_branch = self._with_number(number)
        if position := _on_main_line(by_branch):
            return position, None
        return next(((by_branch[name], name) for name in reversed(by_branch)), None)

    def _revised(self, number: int, branch: str | None) -> int | None:
        by_branch, passed = self._with_number(number), set()
        if branch and any(map(side_branch, by_branch)):
            while branch and branch not in passed:
                if branch in by_branch:
                    return by_branch[branch]
                passed.add(branch)
                branch = side_branch(self._parent(branch))
        return _on_main_line(by_branch)

    def _with_number(self, number: int) -> dict[str | None, int]:
        added = self._numbered.setdefault(number, {})
        if self._stored and number not in self._numbers_read:
            self._numbers_read.add(number)
            stored = self._stored.numbered(self._key, number)
            kept = {name: at for name, at in stored.items() if name not in added}
            self._numbered[number] = kept | added
        return self._numbered[number]

    def _parent(self, name: str) -> str | None:
        if name in self.changed_branches:
            return self.changed_branches[name].parent
        if self._stored_parents is None:
            stored = self._stored.branches(self._key) if self._stored else []
            self._stored_parents = {branch.name: branch.parent for branch in stored}
        return self._stored_parents.get(name)


def _on_main_line(by_branch: dict[str | None, int]) -> int | None:
    return max(by_branch.get(name, 0) for name in MAIN_LINE) or None
