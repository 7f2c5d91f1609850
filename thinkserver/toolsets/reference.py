"""`reference`: the reference server's one tool, whose arguments the other sets build on."""

from typing import Annotated, Any, TypeVar, cast

import msgspec
from msgspec import Meta

from thinkserver.lenient.coercion import AS_REQUIRED, NEVER_XML, WITHOUT_CEILING
from thinkserver.protocol.catalog import Tool
from thinkserver.protocol.context import Caller
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.thought import MAX_NUMBER, Name, Number, Reference, Thought
from thinkserver.thinking.recording.steps import Recorded, Step
from thinkserver.toolsets.binding import RECORDS, Binder, memory_warning

SentName = Annotated[Name, NEVER_XML]
Text = Annotated[str, NEVER_XML, Meta(description="One step of reasoning, complete in itself")]
Offset = Annotated[int, Meta(ge=0, le=MAX_NUMBER), WITHOUT_CEILING]
StructT = TypeVar("StructT", bound=msgspec.Struct)

TITLE = "Sequential Thinking"
DESCRIPTION = (
    "Think through a hard problem one step per call: planning, debugging, design, or any choice"
    " where an early guess may prove wrong. Skip it for simple questions."
    " Start each problem at thoughtNumber 1 by stating it."
    " When a step proves wrong, replace it (isRevision, revisesThought) and restate what still"
    " holds. To weigh an alternative, branch (branchFromThought, branchId)."
    " Check your answer, then give it in a last step with nextThoughtNeeded false."
)


class ChainArguments(msgspec.Struct):
    """A step that can revise an earlier one or lie on a branch."""

    thought: Text
    thought_number: Annotated[Number, Meta(description="This step's number, from 1")]
    total_thoughts: Annotated[Number, Meta(description="Current estimate; change it freely")]
    next_thought_needed: Annotated[
        bool | None, AS_REQUIRED, Meta(description="false only on the final answer")
    ] = None
    is_revision: Annotated[bool | None, Meta(description="This corrects an earlier step")] = None
    revises_thought: Annotated[
        Reference | None, Meta(description="Number of the step that this replaces")
    ] = None
    branch_from_thought: Annotated[
        Reference | None, Meta(description="Number of the step that the branch starts from")
    ] = None
    branch_id: Annotated[
        SentName | None, Meta(description="Branch name; repeat it on each of its steps")
    ] = None
    needs_more_thoughts: Annotated[
        bool | None, Meta(description="The estimate turned out too low")
    ] = None

    def as_thought(self, **more: Any) -> Thought:
        return Thought(
            self.thought,
            self.thought_number,
            self.total_thoughts,
            self.next_thought_needed,
            self.is_revision,
            self.revises_thought,
            self.branch_from_thought,
            self.branch_id,
            self.needs_more_thoughts,
            **more,
        )


def camel_case(struct: type[StructT]) -> type[StructT]:
    """msgspec's own `rename` passes over inherited fields, so declare them all again."""
    fields = [(field.name, field.type, field.default) for field in msgspec.structs.fields(struct)]
    renamed = msgspec.defstruct(struct.__name__, fields, bases=(struct,), rename="camel")
    return cast("type[StructT]", renamed)


class Counts(msgspec.Struct, rename="camel", omit_defaults=True):
    thought_number: int
    total_thoughts: int
    next_thought_needed: bool
    branches: list[str]
    thought_history_length: int


class _KeptInMemory(Counts):
    warning: str


def counts(thought: Thought, recorded: Recorded) -> tuple[int, int, bool, list[str], int]:
    branches, length = list(recorded.branches), recorded.history_length
    return thought.number, thought.total, not thought.concludes, branches, length


def _record(arguments: ChainArguments, journal: Journal, _: Caller) -> Counts:
    thought = arguments.as_thought()
    fields = counts(thought, journal.record(Step([thought])))
    warning = memory_warning(journal)
    return _KeptInMemory(*fields, warning) if warning else Counts(*fields)


def tools(binder: Binder) -> list[Tool]:
    handler = binder.handler(_record, camel_case(ChainArguments))
    return [Tool("sequentialthinking", DESCRIPTION, handler, RECORDS, TITLE, Counts)]
