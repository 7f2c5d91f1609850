"""What the stages of a session's thoughts add up to."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from thinkserver.thinking.model.thought import STAGES, Stage, Thought

_MOST_RELATED = 3
_MOST_TAGS = 5

_STAGED_QUESTIONS: tuple[tuple[Stage, str], ...] = (
    ("Problem Definition", "What exactly is to be decided or solved in: {}?"),
    ("Problem Definition", "Which constraints and measures of success apply to: {}?"),
    ("Research", "What is already known, and from which sources, about: {}?"),
    ("Research", "Which facts are still missing about: {}?"),
    ("Analysis", "What are the options, and the evidence for each, in: {}?"),
    ("Analysis", "Which assumptions and risks could change the answer to: {}?"),
    ("Synthesis", "How do the findings fit together for: {}?"),
    ("Synthesis", "Which trade-offs remain in: {}?"),
    ("Conclusion", "What follows, and with how much confidence, for: {}?"),
    ("Conclusion", "What is the recommendation, and the next step, for: {}?"),
)
# A shorter sequence takes the first few of these, so that five cover all five stages.
_QUESTIONS_BY_NEED = (0, 4, 9, 2, 6, 5, 1, 3, 7, 8)


def related(thought: Thought, earlier: list[Thought]) -> list[Thought]:
    """Thoughts of the same stage first, then those that share the most tags."""
    tags = set(thought.tags)

    def shared(other: Thought) -> int:
        return len(tags.intersection(other.tags))

    same_stage = [other for other in earlier if other.stage == thought.stage]
    by_tags = [other for other in earlier if other.stage != thought.stage and shared(other)]
    return (same_stage + sorted(by_tags, key=shared, reverse=True))[:_MOST_RELATED]


def count_stages(thoughts: Iterable[Thought]) -> dict[Stage, int]:
    return dict(Counter(thought.stage for thought in thoughts if thought.stage))


def summarize(thoughts: list[Thought]) -> dict[str, Any] | str:
    if not thoughts:
        return "No thoughts have been recorded in this session yet."
    stages = count_stages(thoughts)
    tags = Counter(tag for thought in thoughts for tag in thought.tags)
    in_order = sorted(thoughts, key=lambda thought: thought.number)
    planned = max(thought.total for thought in thoughts)
    return {
        "totalThoughts": len(thoughts),
        "stages": stages,
        "timeline": [{"number": thought.number, "stage": thought.stage} for thought in in_order],
        "topTags": [{"tag": tag, "count": count} for tag, count in tags.most_common(_MOST_TAGS)],
        "completionStatus": {
            "hasAllStages": len(stages) == len(STAGES),
            "percentComplete": min(100.0, len(thoughts) / planned * 100),
        },
    }


def staged_questions(topic: str, count: int) -> list[Thought]:
    chosen = [_STAGED_QUESTIONS[index] for index in sorted(_QUESTIONS_BY_NEED[:count])]
    return [
        Thought(question.format(topic), number, count, stage=stage)
        for number, (stage, question) in enumerate(chosen, 1)
    ]
