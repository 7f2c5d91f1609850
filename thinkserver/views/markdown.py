"""A session as a decision record: the problem, the conclusion, the branches, the steps."""

from thinkserver.thinking.model.session import Entry, Transcript
from thinkserver.views import captions
from thinkserver.views.markdown_text import inline, quoted


def render(transcript: Transcript) -> str:
    conclusion = transcript.decision.conclusion
    blocks = [
        *_heading(transcript),
        "\n".join(f"- {inline(fact)}" for fact in captions.facts(transcript)),
        "## Problem",
        quoted(transcript.decision.opening.thought.text),
        "## Conclusion",
        quoted(conclusion.thought.text) if conclusion else "None yet.",
    ]
    if conclusion and conclusion.position != transcript.session.last:
        blocks.append(f"The reasoning went on after this, which was `#{conclusion.position}`.")
    if transcript.branches:
        is_over = transcript.session.standing.concluded
        fates = [
            f"- Branch {inline(b.name)}: {inline(captions.fate(b, is_over))}"
            for b in transcript.branches
        ]
        blocks += ["## Branches", "\n".join(fates)]
    blocks.append("## Steps")
    for entry in transcript.entries:
        blocks += _step(entry, transcript)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _heading(transcript: Transcript) -> list[str]:
    """The opening sentence need not stand in for a title here, as the problem comes next."""
    name, byline = inline(transcript.session.name), inline(captions.byline(transcript))
    if transcript.session.about.title:
        return [f"# {inline(transcript.decision.title)}", f"Session {name} · {byline}"]
    return [f"# {name}", byline]


def _step(entry: Entry, transcript: Transcript) -> list[str]:
    thought = entry.thought
    branch = [thought.branch] if thought.branch else []
    title = [f"#{entry.position}", *branch, *captions.relations(entry, transcript)]
    return [
        f"### {' · '.join(map(inline, title))}",
        quoted(thought.text),
        *map(inline, captions.details(thought, transcript)),
    ]
