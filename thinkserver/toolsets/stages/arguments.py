"""What the staged tools take."""

from typing import Annotated

import msgspec
from msgspec import Meta

from thinkserver.thinking.model.session import DEFAULT_SESSION
from thinkserver.thinking.model.thought import STAGES, Number, Thought
from thinkserver.toolsets.reference import Offset, Text
from thinkserver.toolsets.stages.pi_files import is_pi_name

NAME_RULE = '1 to 80 of A-Z a-z 0-9 . _ - and not ".", ".." or "default"'

# pi checks a call against the schema before we see it. A required `thought_number` would have it
# refuse `thoughtNumber`, and a list of stages would have it refuse "analysis".
_IN_EITHER_SPELLING = Meta(extra_json_schema={"x-required": False})
_LIMIT_NAMES = {"pi_max_bytes": "piMaxBytes", "pi_max_lines": "piMaxLines"}
_STAGES = {stage.casefold(): stage for stage in STAGES}
_STAGE_NAMES = ", ".join(f'"{stage}"' for stage in STAGES)


class OutputLimits(msgspec.Struct, kw_only=True, rename=_LIMIT_NAMES):
    pi_max_bytes: Annotated[Number | None, Meta(description="Lower the output's byte limit")] = None
    pi_max_lines: Annotated[Number | None, Meta(description="Lower the output's line limit")] = None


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
    thought_number: Annotated[
        Number, _IN_EITHER_SPELLING, Meta(description="Required. This step's number, from 1")
    ]
    total_thoughts: Annotated[
        Number,
        _IN_EITHER_SPELLING,
        Meta(description="Required. Current estimate; change it freely"),
    ]
    stage: Annotated[str, Meta(description=f"One of {_STAGE_NAMES}")]
    next_thought_needed: Annotated[
        bool | None, Meta(description="false only on the final answer")
    ] = None
    tags: Annotated[tuple[str, ...], Meta(description="Keywords")] = ()
    axioms_used: Annotated[tuple[str, ...], Meta(description="Principles relied on")] = ()
    assumptions_challenged: Annotated[
        tuple[str, ...], Meta(description="Assumptions put in doubt")
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.thought.strip():
            raise ValueError("thought must not be blank")
        if self.stage.strip().casefold() not in _STAGES:
            raise ValueError(f"stage must be one of {_STAGE_NAMES}")

    def as_thought(self) -> Thought:
        return Thought(
            self.thought,
            self.thought_number,
            self.total_thoughts,
            self.next_thought_needed,
            stage=_STAGES[self.stage.strip().casefold()],
            tags=self.tags,
            axioms=self.axioms_used,
            assumptions=self.assumptions_challenged,
        )


class HistoryPage(InSession):
    limit: Annotated[int, Meta(ge=1, le=100, description="Default 20")] = 20
    offset: Annotated[Offset, Meta(description="Thoughts to skip")] = 0
    include_full_thoughts: Annotated[bool, Meta(description="false gives snippets")] = True


class SessionFile(InSession):
    file_path: Annotated[str, Meta(description="Absolute, or relative to the repository")]


class Topic(InSession):
    topic: Annotated[str, Meta(description="The question or subject")]
    num_thoughts: Annotated[int, Meta(ge=3, le=10, description="3 to 10; default 5")] = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.topic.strip():
            raise ValueError("topic must not be blank")
