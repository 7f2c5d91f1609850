"""`planning`: the tools of mcp-sequentialthinking-tools, which check a model's own tool plan."""

import re
from functools import cache
from typing import Annotated

import msgspec
from msgspec import Meta

from thinkserver.protocol.call import ToolError
from thinkserver.protocol.catalog import Tool
from thinkserver.protocol.context import Caller
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.session import DEFAULT_SESSION, Address
from thinkserver.thinking.model.thought import AvailableTool, Recommendation, Thought, Unredacted
from thinkserver.thinking.reading.entries import masked
from thinkserver.thinking.reading.paging import Page, Paging
from thinkserver.thinking.recording.steps import Step
from thinkserver.thinking.text.guard import SecurityWarning, sanitize_record, scan_record
from thinkserver.thinking.text.wording import SNIPPET_LENGTH, clip, counted
from thinkserver.toolsets import binding
from thinkserver.toolsets.binding import MAX_PAGE_BYTES, Binder, pretty_json, session_name
from thinkserver.toolsets.options import GuardMode
from thinkserver.toolsets.reference import ChainArguments, Offset, SentName

_SessionId = Annotated[
    SentName | None, Meta(description='Session name; "default", or none, is the current one')
]


class PlanStep(ChainArguments):
    session_id: _SessionId = None
    available_tools: Annotated[
        list[AvailableTool] | None, Meta(description="Names of the tools that you can call")
    ] = None
    recommended_tools: Annotated[
        list[Recommendation] | None, Meta(description="The tools that you plan to call next")
    ] = None
    remaining_steps: Annotated[list[str] | None, Meta(description="What is left to do")] = None


class HistoryQuery(msgspec.Struct):
    session_id: _SessionId = None
    branch_id: Annotated[SentName | None, Meta(description="Only this branch's thoughts")] = None
    limit: Annotated[int, Meta(ge=1, le=500, description="Default 50")] = 50


class _PagedHistoryQuery(HistoryQuery):
    offset: Annotated[
        Offset | None,
        Meta(description="Page from the oldest, skipping this many. Default: the newest"),
    ] = None
    include_full_thoughts: Annotated[bool, Meta(description="false gives snippets")] = True


class Clearing(msgspec.Struct):
    session_id: _SessionId = None
    all_sessions: Annotated[
        bool, Meta(description="Clear the current session and every named one")
    ] = False


class InvalidRecommendation(msgspec.Struct, frozen=True):
    field: str
    message: str


class StepResult(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    session_id: str
    thought_number: int
    total_thoughts: int
    next_thought_needed: bool
    needs_more_thoughts: bool | None = None
    branches: list[str]
    history_length: int
    invalid_recommendations: list[InvalidRecommendation] | None = None
    security_warnings: list[SecurityWarning] | None = None
    recommended_tools: list[Recommendation] | None = None
    remaining_steps: list[str] | None = None
    warning: str | None = None


class ThoughtRecord(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    session_id: str
    thought: str | None = None
    snippet: str | None = None
    thought_number: int
    total_thoughts: int
    next_thought_needed: bool
    is_revision: bool | None = None
    revises_thought: int | None = None
    branch_from_thought: int | None = None
    branch_id: str | None = None
    branch_status: str | None = None
    needs_more_thoughts: bool | None = None
    available_tools: list[AvailableTool] | None = None
    recommended_tools: list[Recommendation] | None = None
    remaining_steps: list[str] | None = None
    stage: str | None = None
    tags: tuple[str, ...] = ()
    axioms_used: tuple[str, ...] = ()
    assumptions_challenged: tuple[str, ...] = ()
    created_at: str


class History(msgspec.Struct, frozen=True, omit_defaults=True):
    session_id: str
    branches: list[str]
    history_length: int
    thoughts: list[ThoughtRecord]
    warning: str | None = None


class Cleared(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    session_id: str | None = None
    cleared_sessions: int
    cleared_thoughts: int


def add(step: PlanStep, journal: Journal, guard: GuardMode) -> StepResult:
    """A step with an invalid recommendation is not stored."""
    label = session_name(step.session_id) or DEFAULT_SESSION
    thought = _as_thought(step)  # first, so that a text past the limit is never scanned
    warnings = [] if guard == "off" else scan_record(step)
    if warnings and guard == "redact":
        sent = step.thought, step.available_tools, step.recommended_tools, step.remaining_steps
        thought = _as_thought(sanitize_record(step), Unredacted(*sent))
    if invalid := _invalid_recommendations(step):
        with binding.reads_before_recording():
            page = journal.page(_address(label, journal)[1], Paging(window=journal.window, limit=0))
        length, branches = _length(page, journal), page.branches
    else:
        name = None if label == DEFAULT_SESSION else label
        recorded = journal.record(Step([thought], name, by_numbers=False))
        length, branches = recorded.history_length, list(recorded.branches)
    echoed = masked(thought)
    return StepResult(
        session_id=label,
        thought_number=thought.number,
        total_thoughts=thought.total,
        next_thought_needed=not thought.concludes,
        needs_more_thoughts=thought.needs_more,
        branches=branches,
        history_length=length,
        invalid_recommendations=invalid or None,
        security_warnings=warnings or None,
        recommended_tools=echoed.recommended_tools,
        remaining_steps=echoed.remaining_steps,
        warning=binding.memory_warning(journal),
    )


def history(query: HistoryQuery, journal: Journal, max_bytes: int | None = None) -> History:
    label, address = _address(query.session_id, journal)
    more = query if isinstance(query, _PagedHistoryQuery) else _PagedHistoryQuery()
    whole = more.include_full_thoughts
    wanted = Paging(
        window=journal.window,
        branch=query.branch_id,
        offset=more.offset,
        limit=query.limit,
        chars=None if whole else SNIPPET_LENGTH + 1,
        max_bytes=max_bytes,
        redacted=True,
    )
    page = journal.page(address, wanted)
    records = [_as_record(thought, label, whole=whole) for thought in page.thoughts]
    cut = f"Only {counted(len(records), 'thought')} fit in the limit of {MAX_PAGE_BYTES >> 20} MiB."
    warning = cut if page.is_cut else None
    return History(label, page.branches, _length(page, journal), records, warning)


def clear(clearing: Clearing, journal: Journal) -> Cleared:
    label, address = _address(clearing.session_id, journal)
    sessions = journal.clear(address, and_all_named=clearing.all_sessions)
    return Cleared(
        session_id=None if clearing.all_sessions else label,
        cleared_sessions=len(sessions) if clearing.all_sessions else 1,
        cleared_thoughts=sum(min(session.count, journal.window) for session in sessions),
    )


def _address(session_id: str | None, journal: Journal) -> tuple[str, Address | None]:
    """The name that results use, and where that session is kept."""
    label = session_name(session_id) or DEFAULT_SESSION
    return label, journal.current() if label == DEFAULT_SESSION else journal.scope.address(label)


def _length(page: Page, journal: Journal) -> int:
    return min(page.session.last, journal.window) if page.session else 0


def _invalid_recommendations(step: PlanStep) -> list[InvalidRecommendation]:
    available = {it if isinstance(it, str) else it.name for it in step.available_tools or ()}
    if not available:
        return []
    invalid = []
    for index, recommended in enumerate(step.recommended_tools or ()):
        field = f"recommended_tools.{index}"
        if recommended.tool_name not in available:
            message = (
                f'Unknown tool "{recommended.tool_name}".'
                " Supply it in available_tools or remove the recommendation."
            )
            invalid.append(InvalidRecommendation(f"{field}.tool_name", message))
        for at, name in enumerate(recommended.alternatives or ()):
            if name not in available:
                message = f'Unknown alternative tool "{name}".'
                invalid.append(InvalidRecommendation(f"{field}.alternatives.{at}", message))
    return invalid


def _as_thought(step: PlanStep, original: Unredacted | None = None) -> Thought:
    return step.as_thought(
        available_tools=step.available_tools,
        recommended_tools=step.recommended_tools,
        remaining_steps=step.remaining_steps,
        original=original,
    )


def _as_record(thought: Thought, label: str, *, whole: bool) -> ThoughtRecord:
    """Its fields have the names under which a thought is stored, in snake_case."""
    fields = {_snake_case(key): value for key, value in msgspec.to_builtins(thought).items()}
    fields |= {"session_id": label, "created_at": thought.timestamp}
    if not whole:
        fields["snippet"] = clip(fields.pop("thought"), SNIPPET_LENGTH)
    return msgspec.convert(fields, ThoughtRecord)


@cache
def _snake_case(name: str) -> str:
    return re.sub("(?=[A-Z])", "_", name).lower()


def tools(binder: Binder) -> list[Tool]:
    def add_or_refuse(step: PlanStep, journal: Journal, _: Caller) -> str:
        result = add(step, journal, binder.options.guard)
        if result.invalid_recommendations:
            raise ToolError(pretty_json(result))
        return pretty_json(result)

    query = _PagedHistoryQuery if "stages" in binder.options.toolsets else HistoryQuery
    return [
        Tool(
            "sequentialthinking_tools",
            "Record one step of reasoning on a problem that takes several, with the tools that you"
            " plan to call next. You write the plan. Given available_tools too, the server checks"
            " the names in it, and refuses a step that recommends an unknown tool. Revise or branch"
            " when evidence changes the plan, and end with next_thought_needed false.",
            binder.handler(add_or_refuse, PlanStep),
            binding.RECORDS,
        ),
        Tool(
            "get_thinking_history",
            "Read a session's newest thoughts, oldest first, with its branches and its length.",
            binder.handler(
                lambda sent, journal, _: pretty_json(history(sent, journal, MAX_PAGE_BYTES)), query
            ),
            binding.READS,
        ),
        Tool(
            "clear_thinking_history",
            "Empty a session, or all of them. On disk they go to a trash that the user can restore"
            " from.",
            binder.handler(lambda sent, journal, _: pretty_json(clear(sent, journal)), Clearing),
            binding.CLEARS,
        ),
    ]
