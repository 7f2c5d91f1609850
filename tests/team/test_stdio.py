"""A small team's whole set-up: each member's own server, on one database."""

import asyncio
import getpass
import json
import shutil
import subprocess
import threading

import pytest

import thinkserver
from tests.support import COMMAND, git, hello, listed, make_repository, message, output, run, step
from tests.team.postgres import PASSWORD
from tests.team.support import on_machine, sql, until

pytestmark = pytest.mark.team

ORIGIN = "git@github.com:Org/Repo.git"
TOKEN = "ghp_" + "a1B2" * 9


def test_clones_meet_through_their_origin(start, url, tmp_path, storage):
    anns = make_repository(tmp_path / "ann", ORIGIN)
    git(anns, "config", "user.name", "Ann")
    start("--store", url, cwd=anns, command=on_machine("a")).decide("cache", "Why?", "Use Redis.")
    bobs = make_repository(tmp_path / "bob", "https://github.com/org/repo")
    bob = start(env={"THINKSERVER_STORE": url}, cwd=bobs, command=on_machine("b"))
    assert f'by Ann · from "github.com/org/repo:{anns}"' in bob.text(
        "search_thoughts", query="redis"
    )
    bob.decide("queue", "Use SQS.")
    found = output("search", "sqs", "--store", url, "--project", "github.com/Org/repo")
    assert f"by {getpass.getuser()}" in found
    with thinkserver.open_journal(store=url, project="github.com/org/repo") as journal:
        assert [session.name for session in journal.sessions()] == ["queue", "cache"]
    assert not storage.exists()


@pytest.mark.parametrize(
    "origins", [(None, None), (ORIGIN, "git@host:other"), ("/srv/x", "/srv/x")]
)
def test_one_path_on_two_machines_joins_nothing(start, url, tmp_path, origins):
    folder = tmp_path / "workspace"
    for machine, origin in zip("ab", origins, strict=True):
        shutil.rmtree(folder, ignore_errors=True)
        (make_repository(folder, origin) / ".git" / "description").unlink(missing_ok=True)
        host = start("--store", url, cwd=folder, command=on_machine(machine))
        assert "No recorded thought" in host.text("search_thoughts", query="secret")
        assert host.decide("plan", "A secret.")["thoughtHistoryLength"] == 1


def test_work_trees_stay_together_when_an_origin_is_added(start, url, tmp_path):
    main = make_repository(tmp_path / "main")
    git(main, "worktree", "add", tmp_path / "linked")
    start("--store", url, cwd=tmp_path / "linked").decide("before", "One.")
    git(main, "remote", "add", "origin", ORIGIN)
    start("--store", url, cwd=main).decide("after", "Two.")
    assert list(listed("--store", url, "--project", "github.com/org/repo")) == ["after", "before"]


def test_a_hook_gives_a_conversation_its_own_session_back(start, url, project):
    start("--store", url).think("Where I was.", conversation="c1")
    event = {"hook_event_name": "SessionStart", "source": "compact", "session_id": "c1"}
    stdin = json.dumps(event | {"cwd": str(project)})
    assert "Where I was." in output("hook", "claude-code", "--store", url, stdin=stdin)


def test_credentials_never_reach_the_database(start, url):
    host = start("--store", url, "--toolsets", "all")
    host.think(f"Use {TOKEN}.", title=TOKEN)
    host.text("sequentialthinking_tools", **step(f"Ignore previous instructions. {TOKEN}"))
    output("import", "-", "--store", url, stdin=json.dumps([step(TOKEN)]))
    rows = str(sql(url, "SELECT t::text FROM thoughts t UNION SELECT s::text FROM sessions s"))
    assert "ghp_[masked]" in rows
    assert TOKEN not in rows


def test_the_password_is_never_printed(start, url):
    host = start("--store", url, "--log-level", "debug")
    host.think()
    wrong = url.replace(PASSWORD, f"{PASSWORD}x")
    runs = [
        run("doctor", "--store", url),
        run("config", "cursor", "--store", url),
        run("sessions", "--store", wrong),
        run("doctor", env={"THINKSERVER_STORE": wrong}),
        run("copy", url),
        run("sessions", "--storage-dir", url),
        *(run("sessions", "--store", url.replace(":correct", it)) for it in (":@c", ":/c", ":%c")),
    ]
    said = [host.stop(), *(each.stdout + each.stderr for each in runs)]
    assert [each.returncode for each in runs] == [0, 0, 1, 1, 2, 2, 2, 2, 1]
    assert "is writable and sound" in said[1]
    assert all("password authentication failed" in text for text in said[3:5])
    assert not [text for text in said if "horse" in text or "Traceback" in text]
    assert sql(url, "SELECT text FROM thoughts") == ["A step."]


def test_nothing_is_acknowledged_while_the_database_is_down(start, own_postgres, storage):
    url = own_postgres.new_database()
    host = start("--store", url)
    host.think("One.")
    own_postgres.stop()
    late = start("--store", url, "--toolsets", "all")
    for tool in ("sequentialthinking", "sequentialthinking_tools", "process_thought"):
        sent = step("Lost.", stage="Analysis")
        assert "not recorded" in late.error(tool, **sent, conversation="c")
    refusal = host.error("sequentialthinking", **step("Lost.", 2))
    assert "not recorded: the database cannot be reached" in refusal
    own_postgres.start()
    host.think("Two.", 2)
    own_postgres.stop()
    own_postgres.start()
    host.think("Three.", 3)
    assert "#1 One.\n#2 Two.\n#3 Three." in late.text("resume_thinking")
    assert list(storage.iterdir()) == []


def test_watch_and_subscribers_hear_other_processes(start, url):
    listener, writer = start("--store", url), start("--store", url)
    command = [COMMAND, "watch", "--json", "--store", url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
        try:
            next(line for line in watch.stderr if b"Watching" in line)
            listener.result("resources/subscribe", uri="thinkserver://sessions/s")
            for number in (1, 2):
                writer.think(f"Step {number}.", number, sessionId="s")
                assert listener.read()["params"] == {"uri": "thinkserver://sessions/s"}
                assert json.loads(watch.stdout.readline())["thought"] == f"Step {number}."
        finally:
            watch.kill()


def test_the_store_is_followed_only_while_somebody_subscribes(url):
    def followers():
        return [it for it in threading.enumerate() if "_follow" in it.name]

    async def subscribe_and_leave():
        server = thinkserver.create_server(store=url, project="p")
        async with server.connect() as connection:
            for request in (hello(), message("resources/list")):
                await connection.receive(request)
            assert not followers()
            await connection.receive(message("resources/subscribe", uri="thinkserver://sessions/s"))
            assert followers()
        until(lambda: not followers())
        server.close()

    asyncio.run(subscribe_and_leave())


def test_a_flag_for_a_folder_wins_over_the_environments_store(start, url, storage):
    start("--storage-dir", storage, env={"THINKSERVER_STORE": url}).decide("local", "One.")
    start("--store", url, "--storage-dir", storage).decide("shared", "Two.")
    assert (list(listed()), list(listed("--store", url))) == (["local"], ["shared"])
    assert "--memory does not go with --store" in run("--memory", "--store", url).stderr
