import json

import pytest

from tests.support import make_empty_repository, output, run, step

THEIR_RESULT = {"thoughtNumber": 1, "branches": [], "thoughtHistoryLength": 1}


def call(minute, arguments, result=THEIR_RESULT, tool="mcp__st__sequentialthinking", **outcome):
    """Two records, as Claude Code writes them. The minute also makes the call's id."""
    use = {"type": "tool_use", "id": f"toolu_{minute}", "name": tool, "input": arguments}
    text = [{"type": "text", "text": json.dumps(result, indent=2)}]
    answer = {"type": "tool_result", "tool_use_id": use["id"], "content": text, **outcome}
    timestamp = f"2025-03-01T10:{minute:02}:00.000Z"
    return [{"timestamp": timestamp, "message": {"content": [block]}} for block in (use, answer)]


@pytest.fixture
def transcript(home, project):
    def write(name, *calls, cwd=project, **fields):
        path = home / ".claude/projects/-some-folder" / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        common = {"cwd": str(cwd), "sessionId": name.partition("/")[0], **fields}
        records = [{"message": {"content": "Hello"}}, *(each for pair in calls for each in pair)]
        path.write_text("".join(json.dumps(common | record) + "\n" for record in records))
        return path

    return write


def imported(*flags):
    return output("import", "--from", "claude-code", *flags)


def exports():
    """Oldest first."""
    names = [each["name"] for each in json.loads(output("sessions", "--json"))]
    return [json.loads(output("export", name))["thoughts"] for name in reversed(names)]


def texts():
    return [[thought["thought"] for thought in thoughts] for thoughts in exports()]


def test_chains_become_sessions_with_their_times(transcript):
    fix = step("A fix", 3, isRevision=True, revisesThought="2", branchId="main")
    transcript(
        "b", call(1, step("A")), call(2, step("A guess", 2)), call(3, fix), call(9, step("C"))
    )
    transcript("b/subagents/agent-x", call(4, step("B")), call(5, step("B2", 2)), agentId="x")
    assert "6 new thoughts in 3 sessions" in imported()
    assert texts() == [["A", "A guess", "A fix"], ["B", "B2"], ["C"]]
    assert exports()[0][1]["timestamp"] == "2025-03-01T10:02:00.000Z"
    assert "superseded by #3" in output("search", "guess")
    event = {"hook_event_name": "SessionStart", "source": "resume", "session_id": "b"}
    assert "#1 C" in output("hook", "claude-code", stdin=json.dumps(event))


def test_a_later_run_adds_only_what_is_new(transcript):
    first = [call(1, step("Same")), call(2, step("Second", 2))]
    transcript("original", *first)
    imported()
    assert "0 new thoughts" in imported()
    transcript("a-fork", *first, call(3, step("Third", 3)), call(4, step("Same")))
    assert "2 new thoughts" in imported()
    assert texts() == [["Same", "Second", "Third"], ["Same"]]


def test_a_deleted_session_stays_deleted(transcript):
    transcript("a", call(1, step("A secret")))
    imported()
    output("delete", json.loads(output("sessions", "--json"))[0]["name"], "--yes")
    assert ("0 new thoughts" in imported(), texts()) == (True, [])


@pytest.mark.parametrize("toolset", ["core", "reference"])
def test_our_own_thoughts_are_not_doubled(transcript, start, toolset):
    result = start("--toolsets", toolset).think("Ours")
    transcript("a", call(1, step("Ours"), result))
    imported()
    assert texts() == [["Ours"]]


def test_what_we_recorded_and_the_user_deleted_does_not_come_back(transcript, start):
    transcript("a", call(1, step("Ours"), start("--memory").think("Ours")))
    assert "0 new thoughts" in imported()


def test_only_this_projects_conversations_count(transcript, project, home):
    make_empty_repository(project / "nested")
    places = ["", "src", ".claude/worktrees/fix", "nested", "../project-two"]
    for minute, place in enumerate(places):
        transcript(f"t{minute}", call(minute, step(f"In {place}.")), cwd=project / place)
    imported()
    assert texts() == [["In ."], ["In src."], ["In .claude/worktrees/fix."]]
    assert "3 new thoughts" in imported("--project", "a-name")


def test_what_is_broken_is_passed_over(transcript):
    path = transcript(
        "a",
        call(1, step("Refused"), is_error=True),
        call(2, {"thought": "No numbers"}),
        call(3, step("Another tool's"), tool="mcp__st__sequentialthinking_tools"),
        call(4, step("Half an emoji \ud83d")),
        call(5, step("Never answered", 2))[:1],
    )
    cut_short = b'{"type": "tool_use", "name": "mcp__st__sequentialthinking", "inp'
    path.write_bytes(b'["cwd", "tool_use"]\n\xff"cwd"\n' + path.read_bytes() + cut_short)
    done = run("import", "--from", "claude-code")
    assert "Left out 2 calls " in done.stderr
    assert texts() == [["Half an emoji \ufffd", "Never answered"]]


def test_with_no_transcripts_it_says_where_it_looked(home, storage):
    done = run("import", "--from", "claude-code", env={"CLAUDE_CONFIG_DIR": str(home / "mine")})
    assert (done.returncode, storage.exists()) == (0, False)
    assert f"{home}/mine/projects has no transcript" in done.stderr
