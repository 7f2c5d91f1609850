import json

import pytest

from tests.support import git, listed, make_empty_repository, make_repository, output, run, step
from thinkserver.cli.main import main
from thinkserver.hosts.claude_transcripts import has_history
from thinkserver.thinking.model import clock
from thinkserver.thinking.projects import programs
from thinkserver.thinking.text import fingerprints

THEIR_RESULT = {"thoughtNumber": 1, "branches": [], "thoughtHistoryLength": 1}


def call(minute, arguments, result=THEIR_RESULT, tool="mcp__st__sequentialthinking", **outcome):
    """Two records, as Claude Code writes them. The minute also makes the call's id."""
    use = {"type": "tool_use", "id": f"toolu_{minute}", "name": tool, "input": arguments}
    text = [{"type": "text", "text": json.dumps(result, indent=2)}]
    answer = {"type": "tool_result", "tool_use_id": use["id"], "content": text, **outcome}
    timestamp = f"2025-03-01T10:{int(minute):02}:00.000Z"
    return [{"timestamp": timestamp, "message": {"content": [block]}} for block in (use, answer)]


def edit(minute, path, new, old="", **outcome):
    sent = {"file_path": str(path), "old_string": old, "new_string": new}
    return call(minute, sent, "Done", "Edit", **outcome)


def turn(name, parent, *calls):
    """A prompt and what followed it. Its last record has the turn's name."""
    prompt = {"type": "user", "message": {"content": "Go on"}}
    records = [prompt, *(each for pair in calls for each in pair)]
    ids = [parent, *(f"{name}-{number}" for number in range(1, len(records))), name]
    return [it | {"parentUuid": ids[at], "uuid": ids[at + 1]} for at, it in enumerate(records)]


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
    event = {"hook_event_name": "SessionStart", "source": "compact", "session_id": "b"}
    assert "#1 C" in output("hook", "claude-code", stdin=json.dumps(event))


def test_a_later_run_adds_only_what_is_new(transcript):
    first = [call(1, step("Same")), call(2, step("Second", 2))]
    transcript("original", *first)
    imported()
    assert " 0 new " in imported()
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
    use, answer = call(1, step("Ours"), result)
    transcript("a", [use, answer | {"timestamp": clock.now()}])
    imported()
    assert texts() == [["Ours"]]


def test_the_same_words_in_another_conversation_are_kept_and_history_is_not_the_latest(
    transcript, start
):
    server = start()
    server.think("Let me look.")
    transcript("a", call(1, step("Let me look.")), call(2, step("Old", 2)))
    assert "2 new thoughts" in imported()
    assert texts() == [["Let me look.", "Old"], ["Let me look."]]


def test_what_we_recorded_and_the_user_deleted_does_not_come_back(transcript, start):
    transcript("a", call(1, step("Ours"), start("--memory").think("Ours")))
    assert " 0 new " in imported()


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
    assert f"{home / 'mine/projects'} has no transcript" in done.stderr


def test_what_a_rewind_abandoned_is_left_out(transcript):
    boundary = {"type": "system", "uuid": "cut", "parentUuid": None, "logicalParentUuid": "c"}
    use, answer = call(5, step("In parallel", 3))
    aside = [use | {"uuid": "x", "parentUuid": "c-2"}, answer | {"uuid": "y", "parentUuid": "x"}]
    transcript(
        "a",
        turn("false-start", None, call(0, step("A false start"))),
        turn("a", None, call(1, step("Kept"))),
        turn("b", "a", call(2, step("Abandoned", 2))),
        turn("b2", "b", call(3, step("Abandoned too", 3))),
        turn("c", "a", call(4, step("Instead", 2))),
        [*aside, boundary],
        turn("d", "cut", call(6, step("Compacted", 4))),
        turn("e", "a record that is lost", call(7, step("Last", 5))),
    )
    imported()
    assert texts() == [["Kept", "Instead", "In parallel", "Compacted", "Last"]]


@pytest.mark.needs("links")
def test_a_file_that_cannot_be_read_is_named_and_the_rest_go_in(transcript):
    path = transcript("b", call(1, step("Kept")))
    path.with_name("a.jsonl").mkdir()
    (path.with_suffix("") / "subagents").mkdir(parents=True)
    (path.with_suffix("") / "subagents/agent-x.jsonl").symlink_to("gone")
    done = run("import", "--from", "claude-code")
    assert ("a.jsonl: " in done.stderr, "agent-x.jsonl: " in done.stderr) == (True, True)
    assert texts() == [["Kept"]]


def lines():
    """Each session's, oldest first."""
    exported = (json.loads(output("export", name)) for name in reversed(listed()))
    return [{path: set(it) for path, it in each.get("lines", {}).items()} for each in exported]


FIRST, SECOND, OLD = "first = a_long_line()", "second = a_long_line()", "old = a_long_line()"


def test_every_work_tree_of_the_repository_counts(transcript, project, tmp_path):
    make_repository(project)
    git(project, "worktree", "add", other := tmp_path / "other")
    git(project, "clone", ".", clone := tmp_path / "clone")
    transcript("a", call(1, step("Main")))
    transcript("b", call(2, step("Other")), edit(3, other / "src/a.py", FIRST), cwd=other / "src")
    transcript("c", call(4, step("A clone")), cwd=clone)
    assert "2 new thoughts" in output("import", "--from", "claude-code", cwd=other)
    assert " 0 new " in imported()
    assert texts() == [["Main"], ["Other"]]
    assert lines() == [{}, {"src/a.py": fingerprints.to_keep(FIRST)}]


def test_a_session_has_the_lines_that_its_conversation_wrote(transcript, project, tmp_path):
    (project / "a.py").write_text(FIRST)
    use, answer = call(
        8, {"file_path": f"{project}/w.py", "content": f"{OLD}\n{SECOND}"}, tool="Write"
    )
    transcript(
        "a",
        edit(0, project / "before.py", FIRST),
        call(1, step("One", nextThoughtNeeded=False)),
        edit(2, project / "a.py", f"{OLD}\n{FIRST}", OLD),
        edit(2.1, project / "a.py", SECOND),
        edit(2.2, project / "a.py", "", SECOND),
        edit(3, project / "refused.py", FIRST, is_error=True),
        edit(4, tmp_path / "outside.py", FIRST),
        call(7, step("Two")),
        [
            use,
            answer | {"toolUseResult": {"structuredPatch": [{"lines": [f" {OLD}", f"+{SECOND}"]}]}},
        ],
        call(9, step("Ours"), THEIR_RESULT | {"sessionId": "ours"}),
        edit(10, project / "ours.py", FIRST),
    )
    late = [it | {"timestamp": "2025-03-01T15:00:00Z"} for it in edit(12, project / "z.py", FIRST)]
    transcript("b", call(11, step("Long ago")), late)
    transcript("a/subagents/x", edit(5, project / ".claude/worktrees/x/b.py", SECOND), agentId="x")
    imported()
    first, second = fingerprints.to_keep(FIRST), fingerprints.to_keep(SECOND)
    assert lines() == [
        {"a.py": first, "b.py": second, "before.py": first},
        {"w.py": second},
        {},
        {"z.py": first},
    ]


def test_a_prompt_on_another_subject_ends_a_sessions_edits(transcript, project):
    prompts = ["Yes, go ahead", "Now translate the login page", "Back to the mail queue"]
    turns = [
        [{"type": "user", "message": {"content": text}}, *edit(at, project / f"f{at}.py", FIRST)]
        for at, text in enumerate(prompts, 2)
    ]
    transcript("a", call(1, step("Put mail in a queue", nextThoughtNeeded=False)), *turns)
    imported()
    assert [list(it) for it in lines()] == [["f2.py"], ["f3.py"], ["f4.py"]]
    (project / "f2.py").write_text(FIRST)
    assert "Put mail in a queue" in output("why", "f2.py")


def test_git_does_not_run_for_each_session(transcript, project, monkeypatch):
    make_repository(project)
    ran, run_program = [], programs.run
    monkeypatch.setattr(programs, "run", lambda *it: ran.append(it) or run_program(*it))
    calls = [call(minute, step("Look at util.py")) for minute in range(20)]
    for count in (19, 20):
        transcript("a", *calls[:count])
        assert main(["import", "--from", "claude-code"]) == 0
    assert (len(ran) < 10, len(listed())) == (True, 20)


def test_the_hint_is_for_a_conversation_in_this_project(transcript, project, tmp_path):
    transcript("b", call(2, step("Elsewhere")), cwd=tmp_path / "elsewhere")
    assert not has_history(project)
    transcript("c", call(3, step("Theirs")))
    assert has_history(project)
