"""What the views say about a session and its thoughts, before any of them escapes it."""

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import Branch, Decision, Entry, Session, Transcript
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.reading import summary
from thinkserver.thinking.text.wording import counted

_COMMIT_LENGTH = 12
_WHY_LENGTH = 600
_KINDS = {"conversation": "captured", "commit": "from a commit", "record": "from a decision record"}


def byline(decision: Decision) -> str:
    return f"{summary.state(decision)} · {decision.session.date} · {kind(decision.session)}"


def kind(session: Session) -> str:
    return _KINDS.get(session.origin) or counted(session.count, "thought")


def steps(session: Session) -> str:
    return "What was said" if session.origin == "conversation" else "Steps"


def retirement(session: Session) -> str | None:
    word = session.about.retirement
    return f"{word.author} on {clock.local(word.at)[:10]}" if word else None


def commit(session: Session) -> str | None:
    branch = f" on {session.about.git_branch}" if session.about.git_branch else ""
    return session.about.commit and session.about.commit[:_COMMIT_LENGTH] + branch


def facts(decision: Decision) -> list[str]:
    """A line for each thing that is known of the session besides its title."""
    known = {
        "retired by": retirement(decision.session),
        "replaces": ", ".join(decision.replaces),
        "author:": decision.session.about.author,
        "commit:": commit(decision.session),
        "files:": ", ".join(decision.files),
    }
    return [f"{label} {value}" for label, value in known.items() if value]


def in_brief(decision: Decision) -> list[tuple[str, str, int | None]]:
    """Headings, each with its text and the position of that.

    A commit's paragraphs and a turn's sentences do not lead from a problem to a conclusion.
    """
    is_argued = decision.session.origin in ("thoughts", "record")
    if decision.reasons and not is_argued:
        return [("Why", summary.outcome(decision, _WHY_LENGTH), None)]
    has_problem = is_argued and decision.opening != decision.conclusion
    parts = {"Problem": has_problem and decision.opening, "Conclusion": decision.conclusion}
    return [(title, it.thought.text, it.position) for title, it in parts.items() if it]


def rejections(decision: Decision) -> list[str]:
    """Its own, and those of the decisions that it replaced."""
    places = {name: f" (in “{title}”)" for name, title in decision.titles.items()}
    return [
        f"{it.branch}{places.get(it.earlier or '', '')}: {it.verdict}" for it in decision.rejected
    ]


def branches(transcript: Transcript) -> list[tuple[Branch, str]]:
    """With its fate, each that is not among the `rejections`."""
    rejected = {it.branch for it in transcript.decision.rejected if not it.earlier}
    return [
        (it, status(it, transcript.session) + (f", from #{it.origin}" if it.origin else ""))
        for it in transcript.branches
        if it.name not in rejected
    ]


def status(branch: Branch, session: Session) -> str:
    """Once its session is concluded, a branch no longer waits for a verdict."""
    return "no verdict" if session.standing.concluded and branch.status == "open" else branch.status


def is_conclusion(entry: Entry, decision: Decision) -> bool:
    """What was said last in a conversation is not one."""
    return entry == decision.conclusion and not entry.thought.speaker


def relations(entry: Entry, decision: Decision) -> list[str]:
    """Holds nothing that a user wrote."""
    thought = entry.thought
    candidates = [
        thought.stage,
        thought.speaker and f"said by the {thought.speaker}",
        entry.revises and f"revises #{entry.revises}",
        entry.superseded_by and f"superseded by #{entry.superseded_by}",
        thought.branch and thought.branch_status and f"branch {thought.branch_status}",
        is_conclusion(entry, decision) and not thought.stage and "conclusion",
    ]
    return [each for each in candidates if isinstance(each, str)]


def details(thought: Thought, session: Session) -> list[str]:
    """A line for each list that came with the thought, and for an author who joined in."""
    joined_in = thought.author not in (None, session.about.author)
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
