"""A session as a Mermaid flowchart of its branches and revisions."""

import re

from thinkserver.thinking.model.session import Entry, Transcript
from thinkserver.thinking.text.wording import one_line
from thinkserver.views import captions, terminal

# At 200 thoughts this keeps a diagram under Mermaid's default limit of 50,000 characters.
_LABEL_LENGTH = 70

_STYLES = {
    "about": "fill:none,stroke:none,font-weight:bold",
    "superseded": "stroke-dasharray:4 3,fill:#eee,color:#666",
    "rejected": "fill:#fde8e6,stroke:#c0392b,color:#222",
    "adopted": "fill:#e3f5e8,stroke:#1a7f45,color:#222",
    "open": "fill:#fff4d6,stroke:#a86a00,color:#222",
    "conclusion": "stroke-width:3px,font-weight:bold",
}

# All but letters and the tamest punctuation becomes an entity. So does the space in
# "direction LR", which Mermaid takes for a statement even inside quotes.
_SYNTAX = re.compile(r"(?<=direction) |[^\w ,.…]|(?<![^\W_])_|_(?![^\W_])")


def render(transcript: Transcript) -> str:
    statuses = {branch.name: branch.status for branch in transcript.branches}
    is_over = transcript.session.standing.concluded
    fates = {branch.name: captions.status(branch, is_over) for branch in transcript.branches}
    follows = transcript.predecessors()
    about = (
        one_line(it, 2 * _LABEL_LENGTH)
        for it in [
            transcript.decision.title,
            captions.byline(transcript),
            *captions.facts(transcript),
        ]
    )
    lines = ["flowchart TD", f"  about[{_label(' · '.join(about))}]:::about"]
    seen: set[str | None] = {None}
    for entry in transcript.entries:
        node, branch = f"t{entry.position}", entry.thought.branch
        label = _label(f"#{entry.position} {one_line(entry.thought.text, _LABEL_LENGTH)}")
        style = _style(entry, transcript) or statuses.get(branch or "")
        lines.append(f"  {node}[{label}]" + (f":::{style}" if style else ""))
        arrow = "-->"
        if branch and branch not in seen:
            arrow = f"-->|{_label(f'{one_line(branch, 40)} ({fates[branch]})')}|"
            seen.add(branch)
        if entry.position in follows:
            lines.append(f"  t{follows[entry.position]} {arrow} {node}")
        if entry.revises and entry.revises >= transcript.session.first:
            lines.append(f"  {node} -.->|revises| t{entry.revises}")
    lines.append(f"  about ~~~ t{transcript.session.first}")
    lines += [f"  classDef {name} {style}" for name, style in _STYLES.items()]
    return "\n".join(lines) + "\n"


def _style(entry: Entry, transcript: Transcript) -> str | None:
    if entry.superseded_by:
        return "superseded"
    return "conclusion" if captions.is_conclusion(entry, transcript) else None


def _label(text: str) -> str:
    return '"{}"'.format(_SYNTAX.sub(lambda found: f"#{ord(found[0])};", terminal.escape(text)))
