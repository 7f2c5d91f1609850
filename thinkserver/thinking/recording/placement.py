"""Which session a thought joins.

A call that names a session goes there. Otherwise thought 1 starts a new one, unless it revises or
lies on a branch, and any other thought continues one of the conversation's open chains. Sub-agents
can share a connection, so there may be several.

A chain fits a thought whose number is the next on one of its lines, or which forks from or
rewrites a step that it has. Of those that fit, one that is still running goes before one that was
concluded, or left behind while a whole other problem was begun and concluded, or whose author
passes its id. Then one with the same `totalThoughts` goes first, unless it has lain still while a
newer one took steps: models change their estimate. If that leaves several, the choice is a guess
and the caller is told: the latest, unless the thought's words clearly belong to another. If none
fits, the thought joins the latest.
"""

import re
from collections.abc import Callable, Collection

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model.session import Address
from thinkserver.thinking.model.thought import Thought

MAX_CHAINS = 16
COMPARED_CHARACTERS = 2000
_MOST_LINES = 32
_MAIN = ""


class Chain(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a conversation's steps in one session have in common."""

    address: Address
    token: str
    began: int
    """This and `moved` count the conversation's steps."""
    first_branch: str | None
    asked_as: str | None = None
    """The name that its steps give, where another problem had that name already."""
    moved: int = 0
    number: int = 0
    highest: int = 0
    total: int = 0
    heads: dict[str, int] = {}
    """The latest number on each of its lines."""
    concluded: bool = False
    running: bool = False
    """Not concluded, not left behind, and its last step did not give the session's id."""
    unnamed: bool = False
    """Some step of it gave none, so it can be the current session."""

    def fits(self, thought: Thought) -> bool:
        before = thought.number - 1
        if before in self.heads.values():
            return True
        forks = thought.side_branch and thought.branch_from == before
        return bool(forks or thought.revised_number == thought.number) and before < self.highest

    def is_sent_again(self, thought: Thought) -> bool:
        """Its line has had that number, and the thought gives no other reason for repeating it."""
        head = self.heads.get(thought.side_branch or _MAIN, 0)
        forks_unnamed = thought.branch_from and not thought.branch
        return 1 < thought.number <= head and not (thought.is_correction or forks_unnamed)

    def after(self, thought: Thought, step: int, addressed: bool) -> "Chain":
        number, line, heads = thought.number, thought.side_branch or _MAIN, self.heads
        if thought.revises != number or line not in heads:
            heads = heads | {line: number}
        if len(heads) > _MOST_LINES:
            del heads[next(filter(None, heads))]
        concluded = not thought.next_needed
        return replace(
            self,
            moved=step,
            number=number,
            highest=max(number, self.highest),
            total=thought.total,
            heads=heads,
            concluded=concluded,
            running=not (concluded or addressed),
            unnamed=self.unnamed or not addressed,
        )


class Choice(msgspec.Struct, frozen=True):
    chain: Chain | None
    """None starts a session."""
    fits: bool = True
    is_guess: bool = False


class Chains(msgspec.Struct, frozen=True, array_like=True):
    """A conversation's open chains. A step gives a new value, so a failed one changes nothing."""

    open: list[Chain] = []
    """The latest last."""
    steps: int = 0

    @property
    def latest(self) -> Chain | None:
        return self.open[-1] if self.open else None

    @property
    def current(self) -> Chain | None:
        return next((chain for chain in reversed(self.open) if chain.unnamed), None)

    def named(self, address: Address) -> Chain | None:
        """The latest whose steps go by this name."""
        for chain in reversed(self.open):
            if chain.address == address or chain.asked_as == address.name:
                return chain
        return None

    def choose(self, thought: Thought, last_text: Callable[[Chain], str]) -> Choice:
        if self.begins_a_problem(thought):
            return Choice(None)
        fitting = [chain for chain in self.open if chain.running and chain.fits(thought)]
        if not (fitting or self._is_second_try(thought)):
            fitting = [chain for chain in self.open if chain.fits(thought)]
        if not fitting:
            return Choice(self.current, fits=False)
        latest = self.open[-1]
        if fitting[-1] is not latest and _goes_back_in(latest, thought, fitting):
            return Choice(latest)
        if len(fitting) == 1:
            return Choice(fitting[0])
        fitting = [it for it in fitting if (thought.side_branch or _MAIN) in it.heads] or fitting
        newest = fitting[-1]
        same_total = [chain for chain in fitting if chain.total == thought.total]
        if not (newest.concluded or newest in same_total) and _has_overtaken(newest, same_total):
            same_total.append(newest)
        fitting = same_total or fitting
        rivals = [chain for chain in fitting if not chain.concluded]
        return Choice(_closest(fitting, thought.text, last_text), is_guess=len(rivals) > 1)

    def begins_a_problem(self, thought: Thought) -> bool:
        if thought.number != 1 or thought.is_correction:
            return False
        if thought.side_branch is None or not (latest := self.latest):
            return True
        # Some models give every step a branch, the first one included.
        return latest.first_branch is not None or (latest.concluded and not thought.branch_from)

    def after(
        self,
        address: Address,
        token: str,
        thought: Thought,
        *,
        addressed: bool,
        asked_as: str | None = None,
    ) -> "Chains":
        step, others = self.steps + 1, self.open[:-1]
        chain = self.latest
        if chain is None or chain.address != address:
            chain = next((each for each in others if each.address == address), None)
            others = self._with_room_for_one([each for each in self.open if each is not chain])
        if chain is None:
            first_branch = thought.side_branch if thought.number == 1 else None
            chain = Chain(address, token, step, first_branch, asked_as)
        elif chain.token != token:  # the session was cleared, or lies in another file for now
            chain = replace(chain, token=token)
        chain = chain.after(thought, step, addressed)
        if chain.concluded:
            others = [
                replace(each, running=False) if each.moved < chain.began else each
                for each in others
            ]
        return Chains([*others, chain], step)

    def without(self, addresses: Collection[Address]) -> "Chains":
        kept = [chain for chain in self.open if chain.address not in addresses]
        if self.current not in kept:  # the next unnamed thought starts afresh, in no older session
            kept = [replace(chain, unnamed=False) for chain in kept]
        return Chains(kept, self.steps)

    def _is_second_try(self, thought: Thought) -> bool:
        latest = self.latest
        return bool(latest and latest.unnamed and latest.number == thought.number)

    def _with_room_for_one(self, chains: list[Chain]) -> list[Chain]:
        if len(chains) >= MAX_CHAINS:
            current = self.current
            spare = (chain for chain in chains if chain is not current)
            chains.remove(min(spare, key=lambda chain: (not chain.concluded, chain.moved)))
        return chains


def _has_overtaken(newer: Chain, older: list[Chain]) -> bool:
    """It has taken several steps, and they have taken none since it began."""
    is_under_way = newer.moved > newer.began
    return is_under_way and all(chain.moved < newer.began for chain in older)


def _goes_back_in(latest: Chain, thought: Thought, fitting: list[Chain]) -> bool:
    """As after a rewind, where an older chain happens to have stopped at the number before."""
    totals = {chain.total for chain in fitting}
    is_its_estimate = thought.total == latest.total and thought.total not in totals
    return is_its_estimate and latest.is_sent_again(thought) and _has_overtaken(latest, fitting)


def _closest(chains: list[Chain], text: str, last_text: Callable[[Chain], str]) -> Chain:
    if len(chains) == 1:
        return chains[0]

    def words(text: str) -> set[str]:
        return set(re.findall(r"\w+", text[:COMPARED_CHARACTERS].lower()))

    own, theirs = words(text), [words(last_text(chain)) for chain in chains]
    common = set.intersection(*theirs)
    shared = [len(own & each - common) / (len(each - common) + 1) for each in theirs]
    best = max(range(len(chains)), key=lambda index: (shared[index], index))
    return chains[best if shared[best] > 2 * shared[-1] + 0.1 else -1]
