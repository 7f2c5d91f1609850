"""A session as a Mermaid flowchart of its branches and revisions."""

import re

from thinkserver.thinking.model.session import Transcript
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
    decision, session, follows = transcript.decision, transcript.session, transcript.predecessors()
    statuses = {branch.name: branch.status for branch in transcript.branches}
    unlabelled = {branch.name: captions.status(branch, session) for branch in transcript.branches}
    facts = [decision.title, captions.byline(decision), *captions.facts(decision)]
    about = " · ".join(one_line(it, 2 * _LABEL_LENGTH) for it in facts)
    lines = ["flowchart TD", f"  about[{_label(about)}]:::about"]
    for entry in transcript.entries:
        node, branch = f"t{entry.position}", entry.thought.branch or ""
        label = _label(f"#{entry.position} {one_line(entry.thought.text, _LABEL_LENGTH)}")
        own = "conclusion" if captions.is_conclusion(entry, decision) else statuses.get(branch)
        style = "superseded" if entry.superseded_by else own
        lines.append(f"  {node}[{label}]" + (f":::{style}" if style else ""))
        fate = unlabelled.pop(branch, None)
        arrow = f"-->|{_label(f'{one_line(branch, 40)} ({fate})')}|" if fate else "-->"
        if entry.position in follows:
            lines.append(f"  t{follows[entry.position]} {arrow} {node}")
        if entry.revises and entry.revises >= session.first:
            lines.append(f"  {node} -.->|revises| t{entry.revises}")
    lines.append(f"  about ~~~ t{session.first}")
    lines += [f"  classDef {name} {style}" for name, style in _STYLES.items()]
    return "\n".join(lines) + "\n"


def _label(text: str) -> str:
    return '"{}"'.format(_SYNTAX.sub(lambda found: f"#{ord(found[0])};", terminal.escape(text)))
