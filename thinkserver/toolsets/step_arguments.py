"""The arguments that every tool for recording a thought has."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from thinkserver.lenient.advertising import AS_REQUIRED
from thinkserver.lenient.coercion import NEVER_XML
from thinkserver.thinking.model.thought import Name, Number, Reference, Thought

SentName = Annotated[Name, NEVER_XML]
Text = Annotated[str, NEVER_XML, Meta(description="One step of reasoning, complete in itself")]
ThoughtNumber = Annotated[Number, Meta(description="This step's number, from 1")]
TotalThoughts = Annotated[Number, Meta(description="Current estimate; change it freely")]
NextNeeded = Annotated[bool | None, AS_REQUIRED, Meta(description="false only on the final answer")]


class ChainArguments(msgspec.Struct):
    """A step that can revise an earlier one or lie on a branch."""

    thought: Text
    thought_number: ThoughtNumber
    total_thoughts: TotalThoughts
    next_thought_needed: NextNeeded = None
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
