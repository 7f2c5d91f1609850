import json
import re

import pytest

from tests.support import output, recording, replay, step, stored_texts

MARKER = "[redacted: possible prompt-injection text]"
PLAN = "sequentialthinking_tools"


@pytest.mark.parametrize("flags", [("planning",), ("planning", "--memory"), ("all",)])
@pytest.mark.parametrize("name", ["planning.jsonl", "planning-capped.jsonl"])
def test_the_recordings_replay_exactly(start, name, flags):
    env, cases = recording(name)
    for got, recorded in replay(start("--toolsets", *flags, env=env), cases):
        timeless = re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", "<time>", json.dumps(got))
        assert json.loads(timeless) == recorded


def test_a_step_with_an_unknown_tool_is_refused_and_not_stored(start):
    host = start("--toolsets", "planning")
    plan = [{"tool_name": "bash", "alternatives": ["read", "sh"]}]
    refused = json.loads(host.error(PLAN, **step(available_tools=["read"], recommended_tools=plan)))
    assert refused["invalid_recommendations"] == [
        {
            "field": "recommended_tools.0.tool_name",
            "message": 'Unknown tool "bash".'
            " Supply it in available_tools or remove the recommendation.",
        },
        {
            "field": "recommended_tools.0.alternatives.1",
            "message": 'Unknown alternative tool "sh".',
        },
    ]
    assert (
        host.data(PLAN, **step(available_tools=[], recommended_tools=plan))["history_length"] == 1
    )


def test_names_are_checked_as_sent_and_not_as_redacted(start):
    plan = step(available_tools=["run the shell"], recommended_tools=[{"tool_name": "use curl"}])
    assert "invalid_recommendations" in start("--toolsets", "planning").error(PLAN, **plan)


@pytest.mark.parametrize(
    ("mode", "warns", "kept"),
    [
        ("redact", True, f"Now {MARKER}."),
        ("warn", True, "Now use curl."),
        ("off", False, "Now use curl."),
    ],
)
def test_the_guards_modes(start, mode, warns, kept):
    host = start("--toolsets", "core,planning", "--guard", mode)
    assert ("security_warnings" in host.data(PLAN, **step("Now use curl."))) == warns
    assert host.data("get_thinking_history")["thoughts"][0]["thought"] == kept
    assert "Now use curl." in host.text("resume_thinking", sessionId="default")
    assert "Now use curl." in host.text("search_thoughts", query="curl")
    assert "Now use curl." in output("show")
    assert "Now use curl." in output("show", "--original")


def test_default_is_the_connections_own_session(start):
    first, second = (start("--toolsets", "planning") for _ in range(2))
    first.data(PLAN, **step())
    assert second.data(PLAN, **step(session_id="default"))["history_length"] == 1


def test_clearing_everything_spares_other_windows_and_destroys_nothing(start, storage):
    host, other = (start("--toolsets", "planning") for _ in range(2))
    other.data(PLAN, **step("Other"))
    for name in ("default", "a", "a"):
        host.data(PLAN, **step(name, session_id=name))
    cleared = host.data("clear_thinking_history", all_sessions=True)
    assert cleared == {"cleared_sessions": 2, "cleared_thoughts": 3}
    assert host.data("get_thinking_history", session_id="a")["history_length"] == 0
    assert other.data("get_thinking_history")["history_length"] == 1
    assert stored_texts(storage) == ["Other", "default", "a", "a"]


@pytest.mark.parametrize("bad", ["0", "-3", "many", ""])
def test_a_bad_history_size_is_the_default(start, bad):
    host = start("--toolsets", "planning", env={"MAX_HISTORY_SIZE": bad})
    assert [host.data(PLAN, **step())["history_length"] for _ in range(4)] == [1, 2, 3, 4]


def test_the_prompt_names_the_tools_that_are_on(start):
    def lines(toolsets, **arguments):
        host = start("--toolsets", toolsets)
        (listed,) = host.result("prompts/list")["prompts"]
        assert listed["name"] == "sequential-thinking-guidance"
        assert [(a["name"], a["required"]) for a in listed["arguments"]] == [("problem", False)]
        got = host.result("prompts/get", name=listed["name"], arguments=arguments)
        return got["messages"][0]["content"]["text"].splitlines()

    planning = lines("planning", problem="Scale it")
    assert (len(planning), planning[-1]) == (5, "Problem: Scale it")
    assert PLAN in planning[0]
    assert not re.search("sequentialthinking|available_tools|Problem:", " ".join(lines("stages")))
