"""A turn that changed files leaves a decision, although the model never calls our tool."""

import json
import os
import subprocess
import time
from contextlib import closing
from functools import partial

import pytest

import thinkserver
from tests.hosts.test_hook_tool import served, think
from tests.hosts.test_hooks import hook
from tests.hosts.test_transcripts import edit, imported, transcript  # noqa: F401 - a fixture
from tests.support import commit, git, output, run
from tests.thinking.test_recall import holding_the_lock
from thinkserver.thinking.model import clock

ASKED = "The tracking page hangs whenever the carrier is slow."
WHY = "The carrier bans clients that retry, so we ask only once."
ANSWER = f"Done! All tests pass.\n\n{WHY}\n\n```python\nbanned_after = retries + 1\n```"
ONCE = "def track(parcel):\n    return carrier.ask(parcel, retries=0)\n"
TWICE = ONCE.replace("retries=0", "retries=2")
PLAN = f"# Plan: Ask the carrier once\n\n## Context\n\n{WHY}\n\n## Steps\n\n1. Edit track.py now."
DECLINED = (
    "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user"
    " said:\n"
)


class Conversation:
    """Claude Code's hooks, as they reach a running server."""

    def __init__(self, server, folder, name="mine"):
        self.server, self.folder, self.name = server, folder, name

    def fire(self, trigger, **event):
        answer = served(self.server, trigger, session_id=self.name, cwd=str(self.folder), **event)
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    def say(self, text):
        return self.fire("prompt", prompt=text)

    def use(self, tool, result=None, **sent):
        return self.fire("work", tool_name=tool, tool_input=sent, tool_response=result or {})

    def write(self, text, path="track.py"):
        file = self.folder / path
        before = file.read_text() if file.exists() else ""
        file.write_text(text)
        return self.use("Write", {"originalFile": before}, file_path=str(file), content=text)

    def run(self, command):
        self.fire("before", tool_name="Bash", tool_input={"command": command})
        path = {"PATH": os.pathsep.join([os.environ["PATH"], os.defpath])}
        subprocess.run(command, shell=True, cwd=self.folder, check=True, env=os.environ | path)
        return self.use("Bash", command=command)

    def end(self, answer="Done."):
        assert self.fire("end", last_assistant_message=answer) == ""

    def turn(self, prompt=ASKED, text=ONCE, answer=ANSWER):
        self.say(prompt)
        self.write(text)
        self.end(answer)


@pytest.fixture
def talk(start, project):
    return lambda name="mine", *flags: Conversation(start(*flags), project, name)


def captured():
    """Oldest first."""
    return [it for it in json.loads(output("sessions", "--json")) if it["origin"] != "commit"][::-1]


def kept(session):
    return output("export", session["id"])


def test_the_next_conversation_is_told_why(talk, project):
    talk().turn()
    (session,) = captured()
    assert (session["origin"], session["files"]) == ("conversation", ["track.py"])
    assert not any(it in kept(session) for it in ("Done", "tests pass", "banned_after"))
    later = talk("later")
    assert later.fire("renewal", source="clear") == ""
    told = later.use("Read", file_path=str(project / "track.py"))
    assert f"Agent: {WHY}" in told
    assert later.write(TWICE) == ""
    assert session["id"] in output("search", "carrier")
    assert "concluded, captured" in output("sessions")


def test_a_turn_that_changes_nothing_leaves_its_words_to_the_one_that_does(talk):
    one = talk()
    one.say(ASKED)
    one.end(WHY)
    assert captured() == []
    one.turn("yes, go ahead", answer="Done! All tests pass.")
    (session,) = captured()
    assert WHY in kept(session)
    assert "go ahead" not in kept(session)


@pytest.mark.sqlite
def test_a_reply_to_the_agent_is_a_reason_and_the_request_stays_the_title(talk, project):
    one, wish = talk(), "No, never do that, because each attempt is billed."
    one.say(ASKED)
    one.end("Shall I try again after a timeout?")
    one.turn(wish, answer="It asks the carrier to track a parcel with no retries, so it is quick.")
    assert output("why", "track.py").split(" · ")[1] == ASKED
    assert wish in talk("later").use("Read", file_path=str(project / "track.py"))


def test_a_turn_with_no_reason_adds_its_lines_to_the_last(talk):
    one = talk()
    one.turn()
    one.turn("fix the lint", ONCE + "# tidied up for the linter\n", "Fixed the lint.")
    assert len(captured()) == 1
    assert WHY in output("why", "track.py:3")


@pytest.mark.sqlite
@pytest.mark.parametrize("declines", [False, True])
def test_the_persons_correction_wins(talk, declines):
    one, wish = talk(), "Do not fall back, because the wrong agent would be billed."
    think(one.server, "Fall back to the first agent.", more={"nextThoughtNeeded": False})
    one.write("agent = agents.get(name) or agents.first()\n")
    one.end()
    if declines:
        one.say("Now handle unknown names")
        one.fire("batch", tool_calls=[{"tool_name": "Edit", "tool_response": DECLINED + wish}])
    else:
        one.say(wish)
    one.write("agent = agents.get_or_raise(name)\n")
    one.end()
    told = talk("later").write("agent = None\n")
    assert f"Person: {wish}" in told
    assert "first agent" not in told


def test_steps_in_the_turn_take_its_lines_even_those_before_the_first(talk):
    one = talk()
    one.say(ASKED)
    one.write(ONCE)
    think(one.server, WHY, more={"nextThoughtNeeded": False})
    one.end(ANSWER)
    assert [(it["origin"], it["files"]) for it in captured()] == [("thoughts", ["track.py"])]


@pytest.mark.parametrize("arrives", ["approved", "as a prompt", "cleared", "approved and cleared"])
def test_a_plan_gives_the_title_and_the_reason(talk, arrives):
    one = talk()
    one.say(f"Implement the following plan:\n\n{PLAN}" if arrives == "as a prompt" else ASKED)
    if arrives != "as a prompt":
        one.fire("before", tool_name="ExitPlanMode", tool_input={"plan": PLAN})
    if "approved" in arrives:
        one.use("ExitPlanMode", {"plan": PLAN}, plan=PLAN)
    if "cleared" in arrives:
        one.name = "after clearing"
        one.fire("renewal", source="clear")
        one.say("Carry out the plan")
    one.write(ONCE)
    one.end()
    (session,) = captured()
    assert session["title"] == "Ask the carrier once"
    assert f"Plan: {WHY}" in output("why", "track.py")


def test_a_plan_that_was_turned_down_is_not_kept(talk):
    one = talk()
    one.fire("before", tool_name="ExitPlanMode", tool_input={"plan": PLAN})
    one.turn("Raise the timeout of the tracking page", answer="Raised the timeout to ten seconds.")
    assert "bans" not in kept(captured()[0])


@pytest.mark.sqlite
def test_an_answer_to_the_agents_question_is_the_persons(talk):
    one = talk()
    one.use("AskUserQuestion", answers={"How often may we ask the carrier?": "Once"})
    one.write(ONCE)
    one.end()
    assert "Person: How often may we ask the carrier? Once" in output("why", "track.py")


@pytest.mark.needs("sh")
@pytest.mark.parametrize(
    "command",
    [
        "sed -i.bak 's/retries=2/retries=0/' track.py",
        "printf 'def track(parcel):\\n    return carrier.ask(parcel, retries=0)\\n' > track.py",
        f"cat > track.py <<'END'\n{ONCE}END",
    ],
)
def test_a_shell_command_that_names_a_file_writes_it(talk, project, command):
    (project / "track.py").write_text(TWICE)
    one = talk()
    one.say(ASKED)
    one.run(command)
    one.end(ANSWER)
    assert WHY in output("why", "track.py:2")
    assert "No decision" in run("why", "track.py:1").stderr
    assert WHY in talk("later").run("sed -n 2,2p track.py")
    assert WHY in talk("third").run("cat track.py")


@pytest.mark.needs("sh")
def test_a_formatter_is_the_turns_and_other_peoples_work_is_not(talk, project):
    commit(project, {"tidy.sh": "sed -i.bak 's/carrier.ask/the_carrier.ask/' track.py\n"})
    git(project, "switch", "-c", "theirs")
    commit(project, {"theirs.py": "written_by_somebody_else = True\n"})
    git(project, "switch", "-")
    one = talk()
    one.say(ASKED)
    one.write(ONCE)
    one.run("sh tidy.sh")
    one.run("git merge -q theirs > merged.log; cat theirs.py")
    talk("beside it").write("written_in_another_window = True\n", "other.py")
    one.end(ANSWER)
    assert captured()[0]["files"] == ["track.py"]
    assert WHY in output("why", "track.py:2")


def test_a_notebooks_cell_is_lines_too(talk, project):
    cells = [{"cell_type": "code", "source": ONCE.splitlines(keepends=True)}]
    (book := project / "a.ipynb").write_text(json.dumps({"cells": cells}, indent=1))
    one = talk()
    one.use("NotebookEdit", notebook_path=str(book), new_source=ONCE)
    one.end(ANSWER)
    change = {"notebook_path": str(book), "new_source": TWICE}
    assert WHY in talk("later").use("NotebookEdit", {"old_source": ONCE}, **change)


@pytest.mark.parametrize("then", ["a prompt", "an exit", "a kill"])
def test_an_interrupted_turn_is_not_lost(talk, storage, then):
    one = talk()
    one.say(f"Implement the following plan:\n\n{PLAN}")
    one.write(ONCE)
    if then == "a prompt":
        one.say("Something else entirely")
    elif then == "an exit":
        one.server.stop()
    else:
        one.server.kill()
        for file in storage.glob("*-turns/*"):
            os.utime(file, (time.time() - 700,) * 2)
        talk("later").say("Something else entirely")
    assert WHY in output("why", "track.py")


def test_only_a_few_masked_sentences_are_written(talk, storage):
    secret, log = "ghp_" + "a1B2" * 9, "2026-01-01 ERROR heartbeat lost because peer7 is not up\n"
    one = talk()
    one.say(f"Never send the token {secret}, because it is private.\n\n{log * 200}")
    on_disk = b"".join(it.read_bytes() for it in storage.rglob("*") if it.is_file())
    assert (secret.encode() in on_disk, b"peer7" in on_disk) == (False, False)
    one.write(ONCE)
    one.end(
        "\n\n".join(f"Part a{n} b{n} c{n} d{n} fails because e{n} f{n} is slow." for n in range(99))
    )
    thoughts = json.loads(kept(captured()[0]))["thoughts"]
    assert 200 < sum(len(it["thought"]) for it in thoughts) <= 1500
    assert list(storage.glob("*-turns/*")) == []


def test_what_waits_is_dropped_after_a_day(talk, storage):
    talk().say("Never ask the carrier twice, because it bans us.")
    (waiting,) = storage.glob("*-turns/*")
    os.utime(waiting, (time.time() - 90_000,) * 2)
    talk("later").say("yes")
    assert not waiting.exists()


@pytest.mark.parametrize("switch", ["--no-capture", "off"])
def test_capture_can_be_turned_off(talk, storage, switch):
    one = talk("mine", switch) if switch != "off" else (output("off"), talk())[1]
    one.turn()
    one.server.stop()
    assert captured() == []
    assert not any(b"carrier" in it.read_bytes() for it in storage.rglob("*") if it.is_file())


def test_the_persons_words_never_reach_a_team(talk, engine):
    talk().turn("Never ask twice, because my manager is an impatient fool.")
    assert WHY in kept(session := captured()[0])
    assert ("manager" in kept(session)) == (engine == "sqlite")


def test_it_is_corrected_retired_exported_and_erased_like_any_other(talk, project):
    talk().turn()
    name = captured()[0]["id"]
    (project / "saved.json").write_text(kept(captured()[0]))
    output("conclude", name, "The carrier now allows two tries.")
    told = talk("later").use("Read", file_path=str(project / "track.py"))
    assert ("two tries" in told, "bans" in told) == (True, False)
    output("retire", name)
    assert talk("third").use("Read", file_path=str(project / "track.py")) == ""
    output("delete", name, "--yes")
    assert captured() == []
    output("import", "saved.json")
    assert captured()[0]["origin"] == "conversation"
    assert f"Agent: {WHY}" in output("why", "track.py:2")


@pytest.mark.parametrize(
    ("host", "events", "tool", "answer"),
    [
        (
            "codex",
            ("UserPromptSubmit", "PostToolUse", "Stop"),
            "apply_patch",
            "last_assistant_message",
        ),
        ("gemini", ("BeforeAgent", "AfterTool", "AfterAgent"), "write_file", "prompt_response"),
    ],
)
def test_hooks_that_are_processes_capture_too(project, host, events, tool, answer):
    (project / "track.py").write_text(ONCE)
    patch = "*** Add File: track.py\n" + "".join(f"+{it}\n" for it in ONCE.splitlines())
    sent = {"command": patch, "file_path": "track.py", "content": ONCE}
    done = {"tool_name": tool, "tool_input": sent, "tool_response": "Exit code: 0"}
    for name, fields in zip(events, ({"prompt": ASKED}, done, {answer: ANSWER}), strict=True):
        assert not hook(host, hook_event_name=name, session_id="s", cwd=str(project), **fields)
    assert f"Agent: {WHY}" in output("why", "track.py:2")


@pytest.mark.sqlite
@pytest.mark.parametrize("task", ["Never skip the chore, because it is due.", "remember: a chore"])
def test_a_sub_agents_task_is_not_the_persons(project, task):
    fire = partial(hook, "codex", session_id="s", cwd=str(project))
    (project / "track.py").write_text(ONCE)
    patch = {"command": "*** Add File: track.py\n+def track(parcel):\n"}
    done = {"tool_name": "apply_patch", "tool_input": patch, "tool_response": "Exit code: 0"}
    fire(hook_event_name="UserPromptSubmit", prompt=ASKED)
    fire(hook_event_name="PostToolUse", **done)
    fire(hook_event_name="UserPromptSubmit", prompt=task, agent_id="a")
    fire(hook_event_name="Stop", last_assistant_message=ANSWER)
    (session,) = captured()
    assert [it in kept(session) for it in (ASKED, WHY, "chore")] == [True, True, False]


def past_turn(project, minute=1):
    when = {"timestamp": "2025-03-01T10:00:00.000Z"}
    prompt = {"type": "user", "message": {"content": ASKED}}
    answer = {"type": "assistant", "message": {"content": [{"type": "text", "text": ANSWER}]}}
    return [when | prompt, *edit(minute, project / "track.py", ONCE), when | answer]


def test_past_transcripts_go_through_the_same_rules_once(transcript, project):  # noqa: F811
    (project / "track.py").write_text(ONCE)
    transcript("a", past_turn(project))
    transcript("its fork", past_turn(project))
    assert "1 new decision" in imported()
    assert f"Agent: {WHY}" in output("why", "track.py:2")
    assert captured()[0]["updated"].startswith("2025-03-01")
    output("delete", captured()[0]["id"], "--yes")
    assert "0 new decisions" in imported()


@pytest.mark.sqlite
def test_a_transcript_may_repeat_the_words_with_a_declined_call(transcript, project):  # noqa: F811
    wish = "Do not cache it, because parcels move."
    asked, *rest = past_turn(project)
    call = {"type": "tool_use", "id": "no", "name": "Bash", "input": {"command": "touch cache"}}
    result = {"type": "tool_result", "tool_use_id": "no", "is_error": True}
    declined = asked | {"message": {"content": [result | {"content": DECLINED + wish}]}}
    again = declined | {"type": "api-request-blob", "cwd": None, "timestamp": ""}
    asking = asked | {"type": "assistant", "message": {"content": [call]}}
    transcript("a", [asked, asking, declined, again, *rest])
    imported()
    assert wish in kept(captured()[0])


@pytest.mark.sqlite
@pytest.mark.parametrize("mark", ["// ", "+ // ", "-\t", "+       ", "/* ", "npm ERR! "])
def test_pasted_code_or_output_is_not_the_persons(talk, mark):
    talk().turn(f"{ASKED}\n{mark}Never call this twice, because it is pasted.")
    assert "pasted" not in kept(captured()[0])


@pytest.mark.sqlite
def test_the_words_after_a_long_paste_are_kept(talk):
    wish, mark = "Never ask twice, because it is billed.", 'pasted_content id="5f5a"'
    paste = "Never skip this line, because it is pasted.\n" * 2000
    talk().turn(f"See:\n\n<{mark}>\n{paste}</{mark}>\n\n{wish}")
    assert [it in kept(captured()[0]) for it in (wish, "pasted")] == [True, False]


def test_an_import_adds_no_double_of_what_was_captured(talk, transcript, project):  # noqa: F811
    talk("a").turn()
    transcript("a", [it | {"timestamp": clock.now()} for it in past_turn(project)])
    assert "0 new decisions" in imported()
    assert len(captured()) == 1


@pytest.mark.sqlite
def test_the_python_api_reads_it(talk, storage, project):
    talk().turn()
    with thinkserver.open_journal(storage_dir=storage, project=str(project)) as journal:
        assert [it.conclusion for it in journal.sessions()] == [WHY]
        assert WHY in journal.recall("Why not retry?", files=["track.py"])[0].line


@pytest.mark.sqlite
def test_what_may_be_a_secret_is_not_kept_even_without_a_label(talk):
    secrets = "Tr0ub4dor&3", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
    names = "cmd/tracking/CarrierClientV2.go", "CARRIER_RETRY_LIMIT_V2"
    prompt = "Never log in with password {} or {}, because {} and {} must not see them."
    talk().turn(prompt.format(*secrets, *names))
    stored = kept(captured()[0])
    assert [it in stored for it in (*secrets, *names)] == [False, False, True, True]


@pytest.mark.sqlite
def test_a_turn_whose_server_was_killed_as_it_put_it_is_not_lost(talk, storage):
    output("note", "So that there is a store.")
    with closing(holding_the_lock(storage, "sqlite")):
        talk().turn()
    (ended,) = storage.glob("*-turns/*.ended")
    os.utime(ended.rename(ended.with_suffix(".taken")), (time.time() - 60,) * 2)
    talk("later").say("Something else entirely")
    assert WHY in output("why", "track.py")
