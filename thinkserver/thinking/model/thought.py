"""The one model of a thought, behind every toolset.

The encoded names are those of the store and of export files, so they never change.
"""

from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, field

from thinkserver.lenient.coercion import AS_FIRST_TYPE, WITHOUT_CEILING, ZERO_IS_ABSENT
from thinkserver.thinking.model.errors import InvalidInputError

MAX_THOUGHT_BYTES = 1024 * 1024
MAX_NAME_LENGTH = 1024
MAX_NUMBER = 2**53 - 1
MAIN_LINE = (None, "main", "Main", "MAIN")
"""What models send as the branch of a thought that is on none."""

Number = Annotated[int, Meta(ge=1, le=MAX_NUMBER), WITHOUT_CEILING]
Reference = Annotated[Number, ZERO_IS_ABSENT]
Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH), WITHOUT_CEILING]
BranchStatus = Literal["adopted", "rejected"]
Speaker = Literal["person", "plan", "agent"]
Stage = Literal["Problem Definition", "Research", "Analysis", "Synthesis", "Conclusion"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class DescribedTool(msgspec.Struct, omit_defaults=True):
    name: str
    description: str | None = None


AvailableTool = Annotated[str | DescribedTool, AS_FIRST_TYPE]
_Priority = Annotated[int, Meta(ge=1, le=MAX_NUMBER)] | Annotated[float, Meta(ge=1, le=MAX_NUMBER)]


class Recommendation(msgspec.Struct, omit_defaults=True):
    tool_name: str
    confidence: Annotated[float, Meta(ge=0, le=1, description="From 0 to 1")] | None = None
    rationale: str | None = None
    priority: Annotated[
        _Priority | None, AS_FIRST_TYPE, WITHOUT_CEILING, Meta(description="1 runs first")
    ] = None
    suggested_inputs: dict[str, Any] | None = None
    alternatives: list[str] | None = None


class Unredacted(msgspec.Struct, omit_defaults=True, rename="camel"):
    """The fields that the guard can change, as they were sent."""

    thought: str
    available_tools: list[AvailableTool] | None = None
    recommended_tools: list[Recommendation] | None = None
    remaining_steps: list[str] | None = None


class Thought(msgspec.Struct, omit_defaults=True, rename="camel"):
    """One step, as its author described it. None means that the author did not say."""

    text: str = field(name="thought")
    number: Number = field(name="thoughtNumber")
    total: Number = field(name="totalThoughts")
    next_needed: bool | None = field(default=None, name="nextThoughtNeeded")
    is_revision: bool | None = None
    revises: Reference | None = field(default=None, name="revisesThought")
    branch_from: Reference | None = field(default=None, name="branchFromThought")
    branch: Name | None = field(default=None, name="branchId")
    needs_more: bool | None = field(default=None, name="needsMoreThoughts")
    branch_status: BranchStatus | None = None
    stage: Stage | None = None
    tags: tuple[str, ...] = ()
    axioms: tuple[str, ...] = field(default=(), name="axiomsUsed")
    assumptions: tuple[str, ...] = field(default=(), name="assumptionsChallenged")
    available_tools: list[AvailableTool] | None = None
    recommended_tools: list[Recommendation] | None = None
    remaining_steps: list[str] | None = None
    original: Unredacted | None = None
    rewinds: bool | None = None
    """Its conversation was wound back, and sent this number again."""
    by_hand: bool | None = None
    """A person wrote it, as a note or a correction."""
    speaker: Speaker | None = None
    """Who said it, if it was captured from a conversation."""
    weight: float | None = None
    """How well such a sentence says why."""
    author: Name | None = None
    id: Name = ""
    """The store gives one to a thought that has none, and likewise a timestamp."""
    timestamp: str = ""

    def __post_init__(self) -> None:
        # Redaction can lengthen a text, so the limit is on what was sent.
        sent = self.original.thought if self.original else self.text
        if len(sent) > MAX_THOUGHT_BYTES // 4 and len(sent.encode()) > MAX_THOUGHT_BYTES:
            raise InvalidInputError(
                f"thought is longer than the limit of 1 MiB ({MAX_THOUGHT_BYTES:,} bytes of UTF-8)"
            )
        if self.next_needed is None:
            self.next_needed = self.number < self.total
        if self.total < self.number:
            self.total = self.number

    @property
    def concludes(self) -> bool:
        return not self.next_needed

    @property
    def revised_number(self) -> int | None:
        """Models that fill every field send `isRevision: false` beside a made-up number."""
        if self.rewinds:
            return self.number
        return None if self.is_revision is False else self.revises

    @property
    def is_correction(self) -> bool:
        return bool(self.is_revision or self.revised_number)

    @property
    def side_branch(self) -> str | None:
        return self.branch and side_branch(self.branch)

    def unredacted(self) -> "Thought":
        if self.original is None:
            return self
        sent = msgspec.structs.asdict(self.original)
        return msgspec.structs.replace(self, text=sent.pop("thought"), original=None, **sent)


def side_branch(name: str | None) -> str | None:
    """None for the main line, whatever it was called."""
    return None if name in MAIN_LINE else name
