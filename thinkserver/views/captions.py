"""What the views say about a session and its thoughts, before any of them escapes it."""

from collections.abc import Iterator

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import About, Branch, Entry, Transcript
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.reading import summary
from thinkserver.thinking.text.wording import counted, one_line
from thinkserver.views import blocks

_COMMIT_LENGTH = 12


def byline(transcript: Transcript) -> str:
    session, state = transcript.session, summary.state(transcript.decision)
    state += " · captured" if session.origin == "conversation" else ""
    return f"{state} · {session.date} · {counted(session.count, 'thought')}"


def retirement(about: About) -> str | None:
    word = about.retirement
    return f"{word.author} on {clock.local(word.at)[:10]}" if word else None


def commit(about: About) -> str | None:
    branch = f" on {about.git_branch}" if about.git_branch else ""
    return about.commit and about.commit[:_COMMIT_LENGTH] + branch


def facts(transcript: Transcript) -> list[str]:
    """A line for each thing that is known of the session besides its title."""
    about = transcript.session.about
    known = {
        "retired by": retirement(about),
        "replaces": ", ".join(transcript.decision.replaces),
        "author:": about.author,
        "commit:": commit(about),
        "files:": ", ".join(transcript.decision.files),
    }
    return [f"{label} {value}" for label, value in known.items() if value]


def gist(text: str, limit: int) -> str:
    """On one line, and so without code blocks and tables if there is prose."""
    start = text[: 20 * limit]
    return one_line(" ".join(_sentences(blocks.parse(start))) or start, limit)


def _sentences(parsed: list[blocks.Block]) -> Iterator[str]:
    for block in parsed:
        if isinstance(block, blocks.Paragraph):
            yield from block.lines
        elif isinstance(block, blocks.Listing):
            yield from (f"• {' '.join(_sentences(item))}" for item in block.items)


def status(branch: Branch, is_over: bool) -> str:
    """Once its session is concluded, a branch no longer waits for a verdict."""
    return "no verdict" if is_over and branch.status == "open" else branch.status


def fate(branch: Branch, is_over: bool) -> str:
    origin = f", from #{branch.origin}" if branch.origin else ""
    return f"{status(branch, is_over)}{origin}, last at #{branch.head}"


def is_conclusion(entry: Entry, transcript: Transcript) -> bool:
    return (
        transcript.decision.conclusion is not None
        and entry.position == transcript.decision.conclusion.position
    )


def relations(entry: Entry, transcript: Transcript) -> list[str]:
    """Holds nothing that a user wrote."""
    candidates = [
        entry.thought.stage,
        entry.thought.speaker and f"said by the {entry.thought.speaker}",
        entry.revises and f"revises #{entry.revises}",
        entry.superseded_by and f"superseded by #{entry.superseded_by}",
        entry.thought.branch
        and entry.thought.branch_status
        and f"branch {entry.thought.branch_status}",
        is_conclusion(entry, transcript) and not entry.thought.stage and "conclusion",
    ]
    return [each for each in candidates if isinstance(each, str)]


def details(thought: Thought, transcript: Transcript) -> list[str]:
    """A line for each list that came with the thought, and for an author who joined in."""
    joined_in = thought.author not in (None, transcript.session.about.author)
    lists = {
        "By": [str(thought.author)] if joined_in else [],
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
