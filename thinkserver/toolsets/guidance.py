"""The prompt that tells a model how to use whichever thinking tools are on."""

from typing import Annotated

import msgspec

from thinkserver.protocol.catalog import Handler, Prompt

_RECORDING_TOOLS = ("sequentialthinking", "sequentialthinking_tools", "process_thought")


class _Arguments(msgspec.Struct):
    problem: Annotated[str | None, msgspec.Meta(description="The problem to think through")] = None


def prompt(tool_names: list[str]) -> Prompt:
    recording = " or ".join(name for name in _RECORDING_TOOLS if name in tool_names)
    lines = [
        f"Reach for {recording} when a problem takes several steps, and not otherwise.",
        "Keep every step brief. When new evidence changes the plan, revise the step or branch.",
        "When you recommend tools, send available_tools along with recommended_tools, so that"
        " the server can check the names."
        if "sequentialthinking_tools" in tool_names
        else "When you recommend tools, name only ones that are really available to you.",
        "The plan and the choice of tools are yours. The server only keeps track, so never say"
        " that it chose.",
    ]
    if "resume_thinking" in tool_names:
        lines.append("Get earlier reasoning back with resume_thinking or search_thoughts.")

    def render(arguments: _Arguments, _: object) -> str:
        return "\n".join([*lines, f"Problem: {arguments.problem}"] if arguments.problem else lines)

    description = "How to use the thinking tools well, optionally on a given problem"
    return Prompt("sequential-thinking-guidance", description, Handler(render, _Arguments))
