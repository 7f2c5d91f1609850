"""Which store a repository has, as far as that shows with no database."""

import json
import subprocess
import sys

import pytest

from tests.support import git, listed, make_repository, output, run, step, stored_texts
from thinkserver.setup import shell

pytestmark = pytest.mark.sqlite

URL = "postgresql://ann@127.0.0.1:1/none"
SECRET_URL = URL.replace("ann", "ann:s3cret")
REFUSAL = f"{URL} was chosen for this repository. A store in PostgreSQL needs the team extra"


@pytest.fixture(autouse=True)
def no_team_extra(tmp_path, monkeypatch):
    (tmp_path / "psycopg.py").write_text("raise ModuleNotFoundError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


def choose(store, *flags, **options):
    return output("setup", "claude-code", "--yes", "--store", store, *flags, **options)


def is_shared(folder):
    return REFUSAL in run("sessions", cwd=folder).stderr


def test_the_choice_is_one_repositorys_and_in_no_file_of_the_host(home, project, tmp_path):
    origin = "git@example.invalid:org/team.git"
    team, clone = (make_repository(tmp_path / name, origin) for name in ("team", "clone"))
    choose(SECRET_URL, "--project", team)
    assert list(map(is_shared, (team, clone, project))) == [True, True, False]
    assert (
        json.loads((home / ".claude.json").read_text())["mcpServers"]["thinkserver"]["args"] == []
    )
    assert "--" not in (home / ".claude/settings.json").read_text()
    assert not [it for it in home.rglob("*") if it.is_file() and b"s3cret" in it.read_bytes()]

    git(team, "remote", "set-url", "origin", "git@example.invalid:ann/private.git")
    choose(URL)
    assert list(map(is_shared, (team, clone, project))) == [False, True, True]
    choose("local", "--project", "example.invalid/org/team")
    assert list(map(is_shared, (clone, project))) == [False, True]


def test_a_store_that_cannot_be_used_is_not_stood_in_for(start, storage):
    host = start()
    host.think("Before.")
    choose(URL)
    for number in (1, 2):
        refusal = host.error("sequentialthinking", **step("Lost.", number))
        assert f"not recorded: {REFUSAL}" in refusal
    choose("local")
    host.think("After.")
    assert stored_texts(storage) == ["Before.", "After."]


def test_a_local_store_that_cannot_say_keeps_thoughts_local(start, storage):
    choose(URL)
    (storage / "thinkserver.db").write_text("No database. " * 100)
    assert "spare file" in json.dumps(start().think())


def test_python_memory_and_a_flag_pass_the_choice_by(start, storage):
    import thinkserver

    start().decide("earlier", "One.")
    choose(URL)
    start("--memory").think()
    assert list(listed("--store", "local")) == ["earlier"]
    with thinkserver.open_journal(storage_dir=storage) as journal:
        assert len(journal.sessions()) == 1


def test_a_start_asks_git_nothing_and_loads_nothing_for_a_choice():
    choose(URL, "--project", "another")
    script = (
        "import sys, msgspec; had = set(sys.modules)\n"  # on Python 3.10 it brings subprocess
        "from thinkserver.cli.main import main; main([]); print(*sys.modules.keys() - had)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], input="", text=True)
    assert not [it for it in ("subprocess", "postgres", "sharing", "following") if it in loaded]


def test_nothing_is_chosen_in_doubt_or_without_a_yes(home, project):
    for flags in ([URL], [URL, "--project", "./missing"], ["${TEAM}", "--project", project]):
        assert run("setup", "cursor", "--yes", "--store", *flags, cwd=home).returncode == 2
    assert run("setup", "cursor", "--store", URL, stdin="n\n").returncode == 1
    assert list(home.iterdir()) == []


def test_config_leaves_the_store_to_setup():
    done = run("config", "cursor", "--store", SECRET_URL, "--project", "team")
    assert json.loads(done.stdout)["mcpServers"]["thinkserver"]["args"] == []
    assert f"thinkserver setup cursor --store {shell.quoted([URL])} --project team" in done.stderr


@pytest.mark.parametrize("place", ["args", "env", "hook"])
def test_doctor_fails_a_store_for_every_repository_and_setup_does_not_spread_it(
    home, project, place
):
    output("setup", "gemini", "--yes")
    file = home / ".gemini/settings.json"
    sound, settings = json.loads(file.read_text()), json.loads(file.read_text())
    if place == "hook":
        (hook,) = settings["hooks"]["SessionStart"][0]["hooks"]
        hook["command"] = hook["command"].replace("; exit", f" --store={SECRET_URL}; exit")
    else:
        leak = {"args": ["--store", SECRET_URL], "env": {"THINKSERVER_STORE": SECRET_URL}}
        settings["mcpServers"]["thinkserver"][place] = leak[place]
    file.write_text(json.dumps(settings))
    done, again = run("doctor"), run("setup", "gemini", "--yes")
    assert (done.returncode, done.stdout.count("\nFAIL")) == (1, 1)
    assert "s3cret" not in done.stdout + again.stdout + again.stderr
    expected = (0, sound) if place == "hook" else (2, settings)
    assert (again.returncode, json.loads(file.read_text())) == expected
    assert "s3cret" not in output("setup", "gemini", "--yes", "--remove")
    assert not file.exists()


def test_a_password_in_the_variable_is_not_dropped_in_silence():
    said = run("setup", "cursor", "--yes", env={"THINKSERVER_STORE": SECRET_URL}).stderr
    assert ("password is left out" in said, "s3cret" in said) == (True, False)


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_the_commands_read_and_write_the_hosts_folder(name, start, home, storage):
    output("setup", name, "--yes", "--storage-dir", home / "notes")
    start("--storage-dir", home / "notes").decide("theirs", "One.")
    output("note", "Two.")
    assert ("theirs" in listed(), stored_texts(home / "notes")) == (True, ["One.", "Two."])
    assert "notes  (setup: the entry of C" in output("doctor")
    assert listed("--storage-dir", storage) == {}
    start().think("A server reads no host's settings.")
    assert len(stored_texts(storage)) == 1
    output("setup", name, "--yes", "--remove")
    assert "theirs" not in listed()


def test_where_hosts_differ_the_commands_name_the_other_folder(start, home):
    entry = {"command": "thinkserver", "env": {"MCP_STORAGE_DIR": "${HOME}/notes"}}
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"thinkserver": entry}}))
    start("--storage-dir", home / "notes").decide("there", "One.")
    assert list(listed()) == ["there"]
    output("setup", "cursor", "--yes")
    done = run("sessions")
    assert f"Claude Code keeps its thoughts in {home / 'notes'}" in done.stderr
    assert "there" not in done.stdout


def test_a_store_is_chosen_in_the_folder_that_the_entry_names(home, project, storage):
    output("setup", "claude-code", "--yes", "--storage-dir", home / "notes")
    choose(URL)
    assert (is_shared(project), storage.exists()) == (True, False)
