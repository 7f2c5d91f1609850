"""Between a person's own store and a team's."""

import json
import os
import signal

import pytest

from tests.hosts.test_capture import WHY, Conversation
from tests.hosts.test_hook_tool import served, think
from tests.hosts.test_hooks import DECISION, PROBLEM, PROMPT
from tests.hosts.test_routing import SECRET, written
from tests.support import holding, make_repository, output, run, stored_texts
from tests.team.postgres import PASSWORD
from tests.team.support import sql, until

pytestmark = pytest.mark.team
GLANCED = "it has not answered since it last kept a call waiting"
ENDING = {"nextThoughtNeeded": False}


@pytest.fixture
def choose(home, project, url):
    (home / ".pgpass").write_text(f"*:*:*:think:{PASSWORD}\n")
    (home / ".pgpass").chmod(0o600)
    return lambda: output("setup", "cursor", "--yes", "--store", url)


def shared_texts(url):
    return sql(url, "SELECT text FROM thoughts ORDER BY id")


def test_a_private_clone_inside_a_teams_repository_stays_private(start, choose, url, project):
    private = make_repository(project / "private")
    choose()
    server = start()
    think(server, "Ours.", cwd=str(project))
    served(server, "work", **written(private / "ledger.py", cwd=str(project)))
    think(server, SECRET, cwd=str(private))
    served(server, "prompt", prompt=f"remember: {SECRET}", cwd=str(private))
    assert (shared_texts(url), sql(url, "SELECT path FROM mentions")) == (["Ours."], [])


@pytest.mark.parametrize("named", [{}, {"sessionId": "ledger"}])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_private_session_ends_in_private(
    start, choose, url, project, tmp_path, storage, named, restarts
):
    private = make_repository(tmp_path / "private")
    choose()
    server = start(cwd=private)
    first = think(server, SECRET, more=named, cwd=str(private))
    server = start(cwd=private) if restarts else server
    last = think(server, "So floor it.", 2, named | ENDING, cwd=str(project))
    assert last["sessionId"] == first["sessionId"]
    think(server, "Ours.", cwd=str(project))
    assert (stored_texts(storage), shared_texts(url)) == ([SECRET, "So floor it."], ["Ours."])


def test_sessions_that_take_turns_each_stay_in_their_store(start, choose, url, project, tmp_path):
    private = make_repository(tmp_path / "private")
    choose()
    server = start()
    ours = think(server, "Ours.", cwd=str(project))["sessionId"]
    mine = think(server, SECRET, cwd=str(private))["sessionId"]
    think(server, "Still ours.", 2, {"sessionId": ours}, cwd=str(private))
    think(server, "Still mine.", 2, {"sessionId": mine}, cwd=str(project))
    think(server, "Done.", 3, {"sessionId": ours} | ENDING, cwd=str(private))
    think(server, "Numbered on, but private.", 4, cwd=str(private))
    assert shared_texts(url) == ["Ours.", "Still ours.", "Done."]
    back = server.text("resume_thinking", sessionId=mine, conversation="mine", folder=str(project))
    assert "Still mine." in back


@pytest.mark.parametrize(
    "erasing", [("delete", "plan"), ("prune", "--older-than", "0s"), ("prune", "--author", "Pat")]
)
def test_erasing_reaches_what_was_copied_from(start, choose, url, project, storage, erasing):
    with (project / ".git/config").open("a") as config:
        config.write("[user]\nname = Pat\n")
    server = start()
    server.decide("plan", SECRET)
    server.stop()
    choose()
    output("copy", "--to", url)
    assert "Erased" in output(*erasing, "--yes")
    assert (shared_texts(url), holding(storage, "ledger")) == ([], [])


def test_a_session_that_was_never_copied_can_still_be_erased(choose, storage):
    name = output("note", SECRET).strip()
    choose()
    assert "Erased 1 session" in output("delete", name, "--yes")
    assert holding(storage, "ledger") == []


def test_after_one_wait_for_a_frozen_database_hooks_only_glance(start, own_postgres, monkeypatch):
    monkeypatch.setenv("THINKSERVER_STORE", url := own_postgres.new_database())
    server = start()
    server.decide("export", PROBLEM, DECISION)
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": PROMPT}
    backends = sql(url, "SELECT pid FROM pg_stat_activity WHERE application_name = 'thinkserver'")
    frozen = [int(sql(url, "SELECT pg_read_file('postmaster.pid')")[0].split()[0]), *backends]
    for process in frozen:
        os.kill(process, signal.SIGSTOP)
    try:
        for _ in range(2):
            assert served(server, "prompt", prompt=PROMPT) is None
        by_command = run("hook", "codex", stdin=json.dumps(event)).stderr
    finally:
        for process in frozen:
            os.kill(process, signal.SIGCONT)
    assert GLANCED in by_command
    until(lambda: DECISION in run("hook", "codex", stdin=json.dumps(event)).stdout)
    assert DECISION in str(served(server, "prompt", prompt=PROMPT))
    assert server.stop().count(GLANCED) == 2


def test_a_copy_to_a_team_leaves_out_the_persons_words(start, url, project):
    Conversation(start(), project).turn("Never ask twice, because my manager is a fool.")
    output("copy", "--to", url)
    shared = " ".join(shared_texts(url) + sql(url, "SELECT coalesce(title, '') FROM sessions"))
    assert (WHY in shared, "manager" in shared) == (True, False)
    assert "manager" not in output("why", "track.py", "--store", url)
