"""A change's reasons as the description of a pull request.

Squashed into a commit, it gives each reason back for its own files: `text.reasons` knows a
paragraph that begins "In `path`:", and passes over what is quoted.
"""

from collections.abc import Iterable, Sequence, Set
from itertools import groupby

from thinkserver.thinking.model.session import Decision
from thinkserver.thinking.reading import summary
from thinkserver.thinking.reading.review import Lines
from thinkserver.views.markdown import inline

CHANGED, EXPLAINED = "What this changes", "Why this change"
_LENGTH = 600

Parts = Sequence[tuple[Decision, Lines]]


def markdown(changed: Parts, explained: Parts, *, with_person: bool) -> str:
    def paragraphs(title: str, parts: Parts, *, is_past: bool) -> list[str]:
        found = []
        for decision, lines in parts:
            is_in_force = decision.session.state not in ("retired", "replaced")
            if is_in_force and (said := summary.prose(decision, _LENGTH, with_person=with_person)):
                places = (
                    f"`{path}`" + (f" ({ranges(numbers)})" if is_past else "")
                    for path, numbers in lines.items()
                )
                found.append(
                    f"{'> ' if is_past else ''}{inline('In ' + ', '.join(places) + ': ' + said)}"
                )
        return [f"## {title}", *dict.fromkeys(found)] if found else []

    parts = paragraphs(EXPLAINED, explained, is_past=False)
    return "".join(f"{it}\n\n" for it in parts + paragraphs(CHANGED, changed, is_past=True))[:-1]


def ranges(numbers: Set[int]) -> str:
    """As in "lines 3-7, 12"."""
    spans = (str(first) if first == last else f"{first}-{last}" for first, last in runs(numbers))
    return f"{'lines' if len(numbers) > 1 else 'line'} {', '.join(spans)}"


def runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    groups = groupby(enumerate(sorted(numbers)), lambda it: it[1] - it[0])
    return [(run[0][1], run[-1][1]) for run in (list(it) for _, it in groups)]
