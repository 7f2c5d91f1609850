"""What the staged tools take."""

from typing import Annotated

import msgspec
from msgspec import Meta, field

from thinkserver.lenient.advertising import WITHOUT_CEILING
from thinkserver.thinking.exchange.pi_files import is_pi_name
from thinkserver.thinking.session import DEFAULT_SESSION
from thinkserver.thinking.thought import MAX_NUMBER, Number, Stage
from thinkserver.toolsets.step_arguments import NextNeeded, Text, ThoughtNumber, TotalThoughts

NAME_RULE = '1 to 80 of A-Z a-z 0-9 . _ - and not ".", ".." or "default"'


class OutputLimits(msgspec.Struct, kw_only=True):
    pi_max_bytes: Annotated[Number | None, Meta(description="Lower the output's byte limit")] = (
        field(default=None, name="piMaxBytes")
    )
    pi_max_lines: Annotated[Number | None, Meta(description="Lower the output's line limit")] = (
        field(default=None, name="piMaxLines")
    )


class InSession(OutputLimits, kw_only=True):
    session_id: Annotated[
        str | None, Meta(description="Session name; leave out for the default session")
    ] = None

    def __post_init__(self) -> None:
        if self.session_id is not None and not is_pi_name(self.session_id.strip()):
            raise ValueError(f"session_id must be {NAME_RULE}; leave it out for the default one")

    @property
    def name(self) -> str:
        return self.session_id.strip() if self.session_id else DEFAULT_SESSION


class StagedStep(InSession):
    thought: Text
    thought_number: ThoughtNumber
    total_thoughts: TotalThoughts
    stage: Annotated[Stage, Meta(description="The stage that this thought belongs to")]
    next_thought_needed: NextNeeded = None
    tags: Annotated[tuple[str, ...], Meta(description="Keywords")] = ()
    axioms_used: Annotated[tuple[str, ...], Meta(description="Principles relied on")] = ()
    assumptions_challenged: Annotated[
        tuple[str, ...], Meta(description="Assumptions put in doubt")
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.thought.strip():
            raise ValueError("thought must not be blank")


class HistoryPage(InSession):
    limit: Annotated[int, Meta(ge=1, le=100, description="Default 20")] = 20
    offset: Annotated[
        int, Meta(ge=0, le=MAX_NUMBER, description="Thoughts to skip"), WITHOUT_CEILING
    ] = 0
    include_full_thoughts: Annotated[bool, Meta(description="false gives snippets")] = True


class SessionFile(InSession):
    file_path: Annotated[str, Meta(description="Absolute, or relative to the working directory")]


class Topic(InSession):
    topic: Annotated[str, Meta(description="The question or subject")]
    num_thoughts: Annotated[int, Meta(ge=3, le=10, description="3 to 10; default 5")] = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.topic.strip():
            raise ValueError("topic must not be blank")
