import json
from dataclasses import dataclass
from typing import TypedDict

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import CASES, output, step
from thinkserver.lenient.shape import Shape, ShapeError
from thinkserver.toolsets.planning import PlanStep
from thinkserver.toolsets.stages.arguments import StagedStep

PLAN = Shape(PlanStep)
RECORDED = json.loads((CASES / "arguments.json").read_text())


@pytest.mark.parametrize("toolset", ["core", "reference"])
def test_the_recorded_cases(start, toolset):
    sloppy, clean = (start("--toolsets", toolset, "--project", name) for name in ("a", "b"))
    for case in RECORDED:
        result = sloppy.call("sequentialthinking", case["sent"])
        if "error_names" in case:
            assert result["isError"], case["name"]
            assert case["error_names"] in result["content"][0]["text"]
        else:
            expected = clean.data("sequentialthinking", **case["same_as"])
            assert result["structuredContent"] | {"sessionId": 0} == expected | {"sessionId": 0}
    stored = [output("show", "--project", name).split("\n", 1)[1] for name in ("a", "b")]
    assert stored[0] == stored[1]


@pytest.mark.parametrize(
    ("sent", "field", "value"),
    [
        ({"thoughtNumber": " 3 "}, "thought_number", 3),
        ({"thoughtNumber": "3.0"}, "thought_number", 3),
        ({"thoughtNumber": "3", "thought_number": 3.0}, "thought_number", 3),
        ({"thought_number": None}, "thought_number", 1),
        ({"isRevision": " FALSE"}, "is_revision", False),
        ({"thought": "null"}, "thought", "null"),
        ({"thought": '["42"]'}, "thought", '["42"]'),
        ({"branchId": "null"}, "branch_id", None),
        ({"branchId": "0"}, "branch_id", "0"),
        ({"revisesThought": "0"}, "revises_thought", None),
        ({"revisesThought": 0, "revises_thought": 2}, "revises_thought", 2),
        ({"remainingSteps": '["a", "b"]'}, "remaining_steps", ["a", "b"]),
        ({"remainingSteps": "[1] test it"}, "remaining_steps", ["[1] test it"]),
        ({"availableTools": "read"}, "available_tools", ["read"]),
    ],
)
def test_what_is_forgiven(sent, field, value):
    assert getattr(PLAN.read(step() | sent), field) == value


def test_forgiveness_reaches_into_lists_and_objects():
    sloppy = [
        {"toolName": "read", "confidence": "0.5", "rationale": None, "suggestedInputs": '{"n":"1"}'}
    ]
    clean = [{"tool_name": "read", "confidence": 0.5, "suggested_inputs": {"n": "1"}}]
    assert PLAN.read(step(recommendedTools=json.dumps(sloppy))) == PLAN.read(
        step(recommended_tools=clean)
    )


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        ({"thought": 42}, "thought must be a string"),
        ({"thought": None}, "thought must be a string"),
        *(
            ({"thoughtNumber": bad}, "thought_number must be an integer from 1 to 9007199254740991")
            for bad in (0, -1, 1.5, True, "", "1_0", "NaN", "٣", 2**53, float("inf"), [1])
        ),
        ({"nextThoughtNeeded": "yes"}, "next_thought_needed must be true or false"),
        ({"revisesThought": False}, "revises_thought must be an integer"),
        ({"branchId": "x" * 1025}, "branch_id must be a string of at most 1,024 characters"),
        ({"recommended_tools": [{}]}, "recommended_tools[0].tool_name is required"),
        (
            {"recommended_tools": [{"tool_name": "a", "confidence": 2}]},
            "recommended_tools[0].confidence must be a number from 0 to 1",
        ),
    ],
)
def test_an_error_names_the_field_and_what_it_takes(sent, said):
    with pytest.raises(ShapeError) as caught:
        PLAN.read(step() | sent)
    assert str(caught.value).startswith(said)


def test_limits_are_named_and_nothing_is_stored(start):
    host = start()
    assert "1 MiB" in host.error("sequentialthinking", **step("é" * (2**19 + 1)))
    assert "1,024" in host.error("sequentialthinking", **step(sessionId="s" * 1025))
    assert "totalThoughts" in host.error("sequentialthinking", **step(totalThoughts=2**53))
    at_limits = host.think("x" * 2**20, 2**53 - 1, branchId="b" * 1024)
    assert (at_limits["thoughtHistoryLength"], at_limits["totalThoughts"]) == (1, 2**53 - 1)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("tool_name"), inner),
    max_leaves=6,
)
KEYS = st.sampled_from([*PlanStep.__struct_fields__, *StagedStep.__struct_encode_fields__])


@given(KEYS, JSON | JSON.map(json.dumps), st.sampled_from([PLAN, Shape(StagedStep)]))
def test_any_value_is_read_or_refused_by_name(key, value, shape):
    sent = {"thought": "t", "thought_number": 1, "total_thoughts": 1, "stage": "Analysis"}
    try:
        said = f"{key} {shape.read(sent | {key: value})}"
    except ShapeError as error:
        said = str(error)
    assert said.startswith(key)


class Size(TypedDict):
    count: int


@dataclass
class Part:
    size: Size
    parts: "list[Part]"
    note: str = "none"


class Order(msgspec.Struct):
    part: Part


def test_dataclasses_and_typed_dicts_are_forgiven_inside():
    inner = {"size": '{"count": "7"}', "parts": "[]", "note": ""}
    sent = {"part": json.dumps({"size": {"count": 1.0}, "parts": [inner]})}
    assert Shape(Order).read(sent).part == Part({"count": 1}, [Part({"count": 7}, [], "")])
