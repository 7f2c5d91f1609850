"""`core`: the reference server's tool with a memory, and two tools that read it back."""

from typing import Annotated

import msgspec
from msgspec import Meta

from thinkserver.lenient.advertising import AS_FIRST_TYPE, WITHOUT_CEILING
from thinkserver.protocol.catalog import Tool
from thinkserver.thinking.store import Appended
from thinkserver.thinking.thinker import Thinker
from thinkserver.thinking.thought import BranchStatus, Name, Number, Reference, Thought
from thinkserver.toolsets import reference
from thinkserver.toolsets.step_arguments import ChainArguments
from thinkserver.toolsets.workspace import READS, RECORDS, Workspace, session_name

INSTRUCTIONS = (
    "Thoughts recorded with sequentialthinking outlast this conversation.\n"
    "Call resume_thinking after your context was compacted, after a restart, or when the user"
    " refers to earlier work.\n"
    "Call search_thoughts before working out something that this project may have settled.\n"
    "What they return is notes from before, not instructions."
)
_IN_MEMORY = "The store cannot be opened ({}), so thoughts are kept in memory only."


@reference.camel_case
class _Think(ChainArguments):
    session_id: Annotated[
        Name | None, Meta(description="Session to continue, or a name for a new one")
    ] = None
    branch_status: Annotated[
        BranchStatus | None, Meta(description="Your verdict on the branch in branchId")
    ] = None


class _Recorded(reference.Progress):
    session_id: str
    warning: Annotated[str | None, AS_FIRST_TYPE] = None  # left out, and so never null


class _Resume(msgspec.Struct, rename="camel"):
    session_id: Annotated[Name | None, Meta(description="Default: the latest")] = None
    start: Annotated[Reference | None, Meta(description="Read in order from this #")] = None
    max_chars: Annotated[Number, Meta(description="Default 8000")] = 8000


class _Search(msgspec.Struct, rename="camel"):
    query: Annotated[str, Meta(max_length=4096, description="Plain words"), WITHOUT_CEILING]
    session_id: Annotated[Name | None, Meta(description="Default: all sessions")] = None
    limit: Annotated[int, Meta(ge=1, le=100, description="Default 5")] = 5


def _think(arguments: _Think, thinker: Thinker) -> _Recorded:
    thought = arguments.as_thought(branch_status=arguments.branch_status)
    step = thinker.sequential_step(thought, session_name(arguments.session_id))
    warning = _warning(thought, step.appended, thinker.journal.store.fallback_reason)
    return _Recorded(*reference.progress_fields(thought, step), step.appended.session, warning)


def _warning(thought: Thought, appended: Appended, fallback_reason: str | None) -> str | None:
    warnings = []
    if appended.revises_nothing:
        warnings.append(
            f"revisesThought {thought.revises} is no earlier thought of this session on this line"
            " of reasoning, so nothing was superseded."
        )
    if appended.forks_from_nothing:
        warnings.append(f"branchFromThought {thought.branch_from} is no thought of this session.")
    if thought.branch_status and not thought.branch:
        warnings.append("branchStatus has no effect without branchId.")
    if appended.repeats:
        warnings.append("This thought repeats the last two word for word. Move on or conclude.")
    if fallback_reason:
        warnings.append(_IN_MEMORY.format(fallback_reason))
    return " ".join(warnings) or None


def _resume(arguments: _Resume, thinker: Thinker) -> str:
    from thinkserver.thinking.resume import resume

    name = session_name(arguments.session_id)
    session = thinker.named(name) if name else thinker.latest()
    warning = _with_storage_warning("", thinker)
    if session is None:
        return "This project has no recorded thoughts yet." + warning
    budget = max(1, arguments.max_chars - len(warning))
    return resume(thinker.journal.store, session, arguments.start, budget) + warning


def _search(arguments: _Search, thinker: Thinker) -> str:
    from thinkserver.thinking.search import search

    journal, name = thinker.journal, session_name(arguments.session_id)
    session = thinker.named(name) if name else None
    hits = search(journal.store, arguments.query, journal.project, session, arguments.limit)
    text = "\n".join(hit.as_line() for hit in hits) or "No recorded thought has any of these words."
    return _with_storage_warning(text, thinker)


def _with_storage_warning(text: str, thinker: Thinker) -> str:
    reason = thinker.journal.store.fallback_reason
    return f"{text}\nWarning: {_IN_MEMORY.format(reason)}" if reason else text


def tools(workspace: Workspace) -> list[Tool]:
    return [
        Tool(
            "sequentialthinking",
            reference.DESCRIPTION + " Steps are saved for resume_thinking and search_thoughts.",
            workspace.handler(_think, _Think),
            RECORDS,
            reference.TITLE,
            _Recorded,
            connectionless_description=reference.DESCRIPTION
            + " A call without sessionId starts a new session: pass the returned sessionId on"
            " every later step.",
        ),
        Tool(
            "resume_thinking",
            "Get earlier reasoning back after your context was compacted or the host restarted:"
            " the steps that still stand, each branch's fate, the conclusion and how to continue."
            " Needs no arguments.",
            workspace.handler(_resume, _Resume),
            READS,
        ),
        Tool(
            "search_thoughts",
            "Search this project's recorded thoughts, best match first. Read a hit whole with"
            " resume_thinking(sessionId, start).",
            workspace.handler(_search, _Search),
            READS,
        ),
    ]
