import json
from typing import Annotated

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import step
from thinkserver.lenient.coercion import NEVER_XML, UNADVERTISED
from thinkserver.lenient.shape import Shape, ShapeError


class Step(msgspec.Struct, rename="camel"):
    thought: Annotated[str, NEVER_XML]
    thought_number: int
    revises_thought: int | None = None
    branch_id: str | None = None
    tags: list[str] = []
    conversation: Annotated[str | None, UNADVERTISED] = None


class Edit(msgspec.Struct):
    """An embedder's tool, whose text may be any piece of XML."""

    content: str
    path: str | None = None


STEP = Shape(Step)


def tag(name, value="", namespace=""):
    return f'<{namespace}parameter name="{name}">{value}'


@pytest.mark.parametrize(
    ("tail", "swallowed"),
    [
        ("</thought>\n" + tag("revisesThought", 1), {"revisesThought": 1}),
        ("</thinking>" + tag("revises_thought", "\n1\n"), {"revisesThought": 1}),
        ("</x:parameter>\r\n" + tag("branchId", "b</x:parameter>", "x:"), {"branchId": "b"}),
        (
            "</thought>\n</parameter>\n"
            + tag("tags", '["a"]</parameter>\n')
            + tag("confidence", "0.7</parameter>\n")
            + tag("branchId", "b</branchId>\n</invoke>\n"),
            {"tags": ["a"], "branchId": "b"},
        ),
        ("</thought>\n<revisesThought>1</revisesThought>\n</invoke>", {"revisesThought": 1}),
        ("\n</parameter>\n<parameter=branchId>\nb\n</parameter>\n</function>", {"branchId": "b"}),
        ("</thought><parameter name='branchId' string=\"true\">b", {"branchId": "b"}),
        ("</thought>\n" + tag("thoughtNumber", 2), {}),
        ("</thought>\n" + tag("branchId", "null"), {}),
        ("</thought>\n" + tag("confidence", 1), {}),
        ("</parameter>", {}),
        ("</thought>\n</x:invoke>\n", {}),
        ("\n</parameter>\n</invoke>\n</function_calls>", {}),
    ],
)
@pytest.mark.parametrize(
    "text",
    [
        "Use a file.",
        "Use <b>a file</b>",
        "```\na\n\nb\n```",
        "Drop `</thought>" + tag("branchId") + "` first.",
    ],
)
def test_swallowed_arguments_come_back(text, tail, swallowed):
    clean = {"thought": text, "thoughtNumber": 2}
    assert STEP.read(clean | {"thought": text + tail}) == STEP.read(clean | swallowed)


@pytest.mark.parametrize("text", ["Use a file.", "An odd ` tick", "The <thought> tag is this:"])
def test_required_arguments_come_back_whatever_the_text(text):
    sent = {"thought": f"{text}</thought>\n{tag('thought_number', 2)}"}
    assert STEP.read(sent) == Step(text, 2)


def test_any_argument_can_swallow_or_end_in_tags():
    sent = {"branchId": "b</branchId>" + tag("thought", "<i>x</i>"), "thoughtNumber": "2</invoke>"}
    assert STEP.read(sent) == Step("<i>x</i>", 2, branch_id="b")


@pytest.mark.parametrize(
    "text",
    [
        "A call ends with </invoke>",
        "Strip </parameter> and </invoke>",
        "The last tags are:\n</parameter>\n</invoke>",
        "</parameter>",
        "It ends in </parameter>, so the parser stops.\n",
        "Spring wants\n" + tag("size", "1</parameter>"),
        "It sent x</thought>\n" + tag("revisesThought", "1 and lost the rest."),
        "It sent `x</thought>\n" + tag("branchId", "b` and lost the rest."),
        "It sent </thought> " + tag("branchId", "b and lost the rest."),
        "```\nx</thought>\n\n" + tag("branchId", "b\n```"),
        "x</thought>\n" + tag("thoughtNumber", 7),
        '<invoke name="t">\n'
        + tag("thought", "x</parameter>\n")
        + tag("revisesThought", "1</parameter>\n</invoke>"),
        "<step><thought>x</thought><branchId>b</branchId></step>",
    ],
)
def test_text_that_talks_about_tags_keeps_them(text):
    assert STEP.read({"thought": text, "thoughtNumber": 2}) == Step(text, 2)


@pytest.mark.parametrize(
    "text", ["1</parameter>\n</invoke>", "x</content>", "1</parameter>\n" + tag("size", 2)]
)
def test_a_piece_of_xml_stays_whole_in_an_unmarked_field(text):
    assert Shape(Edit).read({"content": text}) == Edit(text)


def test_an_embedders_tool_gets_its_own_argument_back():
    assert Shape(Edit).read({"content": "x</content>\n" + tag("path", "a")}) == Edit("x", "a")


PIECES = ["x", ".", " ", "\n", "`", "1", "</thought>", "</parameter>", "</invoke>", "<branchId>"]
TAGS = [tag(name) for name in ("branchId", "revisesThought", "thoughtNumber", "thought", "other")]
TEXT = st.lists(st.sampled_from(PIECES + TAGS), max_size=8).map("".join)


@given(TEXT)
def test_a_readable_call_stays_readable_and_verbatim_text_stays_whole(text):
    sent = {"thought": text, "thoughtNumber": 2}
    assert text.startswith(STEP.read(sent).thought)
    assert Shape(Step, verbatim=True).read(sent) == Step(text, 2)


@pytest.mark.parametrize(
    "repeated", ["</", "</a> ", "<parameter ", "</b>" + tag("tags"), " ", "<a:"]
)
def test_a_mebibyte_of_tags_is_read_in_linear_time(repeated):
    """Quadratic work would run into the suite's time limit."""
    text = "```\n</a>" + repeated * (2**20 // len(repeated)) + "x"
    assert STEP.read({"thought": text, "thoughtNumber": 2}).thought == text


CLEAN = {"thought": "t", "thoughtNumber": 2}


@pytest.mark.parametrize(
    "sent",
    [
        {"args": CLEAN},
        {"input": json.dumps(CLEAN)},
        json.dumps({"params": {"arguments": json.dumps(CLEAN)}}),
        {"args": {"thought": "t</thought>" + tag("thoughtNumber", 2)}},
        {'"thought"': "t", " thought_number\n": 2},
        {"": {"'thought'": "t", "thoughtNumber ": 2}},
        CLEAN | {"metadata": {"branchId": "b"}},
    ],
)
def test_wrappers_and_quoted_keys(sent):
    assert STEP.read(sent) == Step("t", 2)


def test_a_hooks_argument_may_stand_beside_the_wrapper():
    assert STEP.read({"args": CLEAN, "conversation": "c"}) == Step("t", 2, conversation="c")


def test_a_known_key_is_no_wrapper():
    with pytest.raises(ShapeError, match="thoughtNumber is required"):
        STEP.read({"thought": json.dumps(CLEAN)})


def test_dropped_keys_are_those_that_held_something():
    record = {"thought": "t", "thought_number": 1, "score": 0, "note": None, "links": ["a"]}
    assert STEP.dropped_keys(record) == ["score", "links"]


def test_through_a_server(start):
    host = start()
    host.think("Use a queue.", sessionId="a")
    rest = step(number=2, revisesThought=1, sessionId="a")
    del rest["thought"]
    tail = "</parameter>\n".join(tag(name, value) for name, value in rest.items())
    host.data("sequentialthinking", thought=f"Use a file.</thought>\n{tail}")
    host.think("Another matter.", sessionId="b")
    resumed = host.text("resume_thinking", args='{"sessionId":"a"}')
    assert "Use a file." in resumed
    assert "parameter" not in resumed
    assert resumed == host.text("resume_thinking", sessionId="a")
