"""Where a thought goes: which session it joins, what it revises and where it forks.

**The session.** A call that names a session goes there. Otherwise thought 1 starts a new one,
unless it revises or lies on a branch, and any other thought continues one of the caller's open
chains. Sub-agents share a connection, so there may be several.

A chain fits a thought whose number is the next on one of its lines, or which forks from or
rewrites a step that it has. Of those that fit, one that is still running goes before one that was
concluded, or left behind while a whole other problem was begun and concluded, or whose author
passes its id. Then one with the same `totalThoughts` goes first. If that leaves several, the
choice is a guess and the caller is told: the latest, unless the thought's words clearly belong to
another. If none fits, the thought joins the latest.

**Revisions.** `revisesThought` means the latest thought with that number on the same branch, else
on those that the branch came from, nearest first. The revised thought is superseded at once from
its own branch, and from another only while that one is adopted.

**Forks.** `branchFromThought` means the latest thought with that number on the main line, else on
any branch. A branch keeps the first origin that it was given. A branch called `main` is the main
line.
"""

import re
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model.session import Address, Branch
from thinkserver.thinking.model.store import Reader, Row
from thinkserver.thinking.model.thought import MAIN_LINE, Thought, side_branch

MAX_CHAINS = 16
_MOST_LINES = 32
_COMPARED_CHARACTERS = 2000


class Chain(msgspec.Struct):
    """What a caller's steps in one session have in common."""

    address: Address
    began: int
    """This and `moved` count the caller's steps."""
    first_branch: str | None
    moved: int = 0
    number: int = 0
    highest: int = 0
    total: int = 0
    heads: dict[str | None, int] = {}
    """The latest number on each of its lines."""
    text: str = ""
    concluded: bool = False
    running: bool = False
    """Not concluded, not left behind, and its last step did not give the session's id."""
    unnamed: bool = False
    """Some step of it gave none, so it can be the caller's current session."""

    def fits(self, thought: Thought) -> bool:
        before = thought.number - 1
        if before in self.heads.values():
            return True
        forks = thought.side_branch and thought.branch_from == before
        return bool(forks or thought.revised_number == thought.number) and before < self.highest


class Choice(msgspec.Struct, frozen=True):
    address: Address | None
    """None starts a session."""
    fits: bool = True
    is_guess: bool = False


class Chains:
    """One caller's open chains, the latest last."""

    def __init__(self) -> None:
        self._chains: list[Chain] = []
        self._steps = 0

    @property
    def last_written(self) -> Address | None:
        return self._chains[-1].address if self._chains else None

    @property
    def current(self) -> Address | None:
        return next((chain.address for chain in reversed(self._chains) if chain.unnamed), None)

    def choose(self, thought: Thought) -> Choice:
        if thought.number == 1 and self._begins_a_problem(thought):
            return Choice(None)
        fitting = [chain for chain in self._chains if chain.running and chain.fits(thought)]
        if len(fitting) == 1:
            return Choice(fitting[0].address)
        if not (fitting or self._is_second_try(thought)):
            fitting = [chain for chain in self._chains if chain.fits(thought)]
        if not fitting:
            return Choice(self.current, fits=False)
        fitting = [chain for chain in fitting if thought.side_branch in chain.heads] or fitting
        fitting = [chain for chain in fitting if chain.total == thought.total] or fitting
        rivals = [chain for chain in fitting if not chain.concluded]
        return Choice(_closest(fitting, thought.text).address, is_guess=len(rivals) > 1)

    def note(self, address: Address, thought: Thought, *, addressed: bool) -> None:
        """Call it once the thought is stored."""
        self._steps += 1
        chain, branch = self._bring_to_front(address, thought), thought.side_branch
        chain.moved, chain.number, chain.total = self._steps, thought.number, thought.total
        if thought.number > chain.highest:
            chain.highest = thought.number
        if thought.revises != thought.number or branch not in chain.heads:
            chain.heads[branch] = thought.number
        if len(chain.heads) > _MOST_LINES:
            del chain.heads[next(name for name in chain.heads if name)]
        chain.text, chain.concluded = thought.text[:_COMPARED_CHARACTERS], not thought.next_needed
        chain.running = not (chain.concluded or addressed)
        chain.unnamed |= not addressed
        if chain.concluded:
            for other in self._chains:
                other.running &= other.moved >= chain.began

    def forget(self, addresses: Iterable[Address]) -> None:
        gone = set(addresses)
        if self.current in gone:  # the next unnamed thought starts afresh, in no older session
            for chain in self._chains:
                chain.unnamed = False
        self._chains = [chain for chain in self._chains if chain.address not in gone]

    def _begins_a_problem(self, thought: Thought) -> bool:
        if thought.is_revision or thought.revised_number:
            return False
        if thought.side_branch is None or not self._chains:
            return True
        # Some models give every step a branch, the first one included.
        latest = self._chains[-1]
        return latest.first_branch is not None or (latest.concluded and not thought.branch_from)

    def _is_second_try(self, thought: Thought) -> bool:
        latest = self._chains[-1] if self._chains else None
        return bool(latest and latest.unnamed and latest.number == thought.number)

    def _bring_to_front(self, address: Address, thought: Thought) -> Chain:
        chains = self._chains
        if chains and chains[-1].address == address:
            return chains[-1]
        known = next((chain for chain in chains if chain.address == address), None)
        if known:
            chains.remove(known)
        elif len(chains) >= MAX_CHAINS:
            current = self.current
            spare = (chain for chain in chains if chain.address != current)
            chains.remove(min(spare, key=lambda chain: (not chain.concluded, chain.moved)))
        first_branch = thought.side_branch if thought.number == 1 else None
        chains.append(known or Chain(address, self._steps, first_branch))
        return chains[-1]


def _closest(chains: list[Chain], text: str) -> Chain:
    if len(chains) == 1:
        return chains[0]

    def words(text: str) -> set[str]:
        return set(re.findall(r"\w+", text[:_COMPARED_CHARACTERS].lower()))

    own, theirs = words(text), [words(chain.text) for chain in chains]
    common = set.intersection(*theirs)
    shared = [len(own & each - common) / (len(each - common) + 1) for each in theirs]
    best = max(range(len(chains)), key=lambda index: (shared[index], index))
    return chains[best if shared[best] > 2 * shared[-1] + 0.1 else -1]


class Placed(msgspec.Struct):
    row: Row
    revises_nothing: bool = False
    forks_from_nothing: bool = False


class Outline:
    """The numbers and branches of one session, read from the store only as they are needed."""

    def __init__(self, last: int = 0, stored: tuple[Reader, int] | None = None) -> None:
        self.changed_branches: dict[str, Branch] = {}
        self._last = last
        self._stored = stored if last else None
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
            branch = next(iter(self._stored[0].branches(self._stored[1], name)), None)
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
            stored = self._stored[0].numbered(self._stored[1], number)
            kept = {name: at for name, at in stored.items() if name not in added}
            self._numbered[number] = kept | added
        return self._numbered[number]

    def _parent(self, name: str) -> str | None:
        if name in self.changed_branches:
            return self.changed_branches[name].parent
        if self._stored_parents is None:
            stored = self._stored[0].branches(self._stored[1]) if self._stored else []
            self._stored_parents = {branch.name: branch.parent for branch in stored}
        return self._stored_parents.get(name)


def _on_main_line(by_branch: dict[str | None, int]) -> int | None:
    return max(by_branch.get(name, 0) for name in MAIN_LINE) or None
