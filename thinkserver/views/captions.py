"""What the views say about a session and its thoughts, before any of them escapes it."""

from thinkserver.thinking.session import Branch, Entry, Transcript
from thinkserver.thinking.thought import Thought
from thinkserver.thinking.wording import counted


def byline(transcript: Transcript) -> str:
    session = transcript.session
    return f"{session.state} · {session.date} · {counted(session.count, 'thought')}"


def fate(branch: Branch) -> str:
    origin = f", from #{branch.origin}" if branch.origin else ""
    return f"{branch.status}{origin}, last at #{branch.head}"


def is_conclusion(entry: Entry, transcript: Transcript) -> bool:
    return transcript.conclusion is not None and entry.position == transcript.conclusion.position


def relations(entry: Entry, transcript: Transcript) -> list[str]:
    """Holds nothing that a user wrote."""
    candidates = [
        entry.thought.stage,
        entry.revises and f"revises #{entry.revises}",
        entry.superseded_by and f"superseded by #{entry.superseded_by}",
        entry.thought.branch
        and entry.thought.branch_status
        and f"branch {entry.thought.branch_status}",
        is_conclusion(entry, transcript) and not entry.thought.stage and "conclusion",
    ]
    return [each for each in candidates if isinstance(each, str)]


def details(thought: Thought) -> list[str]:
    """A line for each list that came with the thought."""
    lists = {
        "Tags": thought.tags,
        "Axioms": thought.axioms,
        "Assumptions challenged": thought.assumptions,
        "Recommended tools": [
            f"{tool.tool_name} ({tool.rationale})" if tool.rationale else tool.tool_name
            for tool in thought.recommended_tools or ()
        ],
        "Remaining steps": thought.remaining_steps,
    }
    return [f"{label}: {'; '.join(items)}" for label, items in lists.items() if items]
