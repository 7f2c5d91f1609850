"""Sources only add, and whether a decision holds is worked out for the checkout that asks."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from itertools import islice

import pytest

from tests.support import COMMAND, commit, git, listed, output, run
from tests.thinking.test_following import (
    CODE,
    REASON,
    TOKEN,
    change,
    commits,
    follow,
    write_record,
)
from tests.thinking.test_recall import Agent
from thinkserver.app import journal_for
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.recall.moment import Moment
from thinkserver.thinking.sources.portions import Followed

pytestmark = pytest.mark.usefixtures("repository")
FLOCK = "def acquire_the_lock(path):\n    return fcntl.flock(path, LOCK_EX)\n"
LEASE = "def acquire_the_lock(path):\n    return take_a_lease(path, seconds=30)\n"
ABOUT_LOCKS = "Why does the worker acquire its lock on the shared volume like this?"


def with_flock(folder):
    return change(
        folder, "Use flock", f"{ABOUT_LOCKS} The kernel frees it, so it is never stale.", lock=FLOCK
    )


def with_lease(folder):
    return change(
        folder, "Use a lease", f"{ABOUT_LOCKS} NFS has none, so we take a lease.", lock=LEASE
    )


def holding(**options):
    return {title for title, row in commits(**options).items() if row["holds"]}


def at_start(one):
    return one.ask("recall", Moment("start")).text


def clone(origin, name, *flags):
    git(origin.parent, "clone", *flags, origin.as_uri(), name)
    return origin.parent / name


def write_history(folder, count):
    """Each commit gives a reason, and adds a line."""
    stream = ""
    for number in range(count):
        message, text = f"Change {number}\n\n{REASON}", f"value_of_change = {number}\n"
        stream += "commit refs/heads/trunk\n"
        stream += f"committer a <a@example.invalid> {1_700_000_000 + number} +0000\n"
        stream += f"data {len(message)}\n{message}\n"
        stream += "from refs/heads/trunk^0\n" if number == 0 else ""
        stream += f"M 100644 inline f{number}.py\ndata {len(text)}\n{text}\n"
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream.encode(), check=True)
    git(folder, "reset", "--hard")


def stored(one):
    return len(_commits_of(one))


def _commits_of(one):
    with closing(journal_for(one._options)) as journal:
        return journal.sessions(origins=["commit"]).keys()


def catch_up_once(one):
    """As a prompt does that has time for one portion."""
    with closing(journal_for(one._options)) as journal:
        journal.seen_by(journal.scope, Deadline(following=0)).catch_up()


def test_two_work_trees_are_each_told_of_their_own_branch(project, storage, tmp_path):
    git(project, "worktree", "add", "-b", "lease", other := tmp_path / "other")
    flock, lease = with_flock(project), with_lease(other)
    follow()
    follow(cwd=other)
    for number, (folder, own) in enumerate([(project, flock), (other, lease)] * 2):
        one = [Agent(folder, storage, f"{number} {each}") for each in range(3)]
        assert one[0].given("prompt", ABOUT_LOCKS) == [own]
        assert one[1].given("read", path="lock.py", lines=(1, 1)) == [own]
        touched = {"old": (folder / "lock.py").read_text(), "new": ""}
        assert one[2].given("edit", path="lock.py", **touched) == [own]
    assert (holding(), holding(cwd=other)) == ({"Use flock"}, {"Use a lease"})
    assert "Use flock · not in this checkout" in output("search", "kernel", cwd=other)


def test_a_switch_of_branch_changes_no_session(project, agent):
    with_flock(project)
    git(project, "switch", "--create", "lease")
    with_lease(project)
    follow()
    before = _commits_of(agent())
    for branch, held in ("trunk", {"Use flock"}), ("lease", {"Use flock", "Use a lease"}):
        git(project, "switch", branch)
        assert (holding(), _commits_of(agent())) == (held, before)


def test_a_shallow_clone_takes_nothing_away_and_its_last_commit_claims_no_lines(project):
    with_flock(project)
    change(project, "Upload later")
    shallow = clone(project, "shallow", "--depth", "1")
    follow(cwd=shallow)
    assert commits(cwd=shallow)["Upload later"]["files"] == []
    assert run("why", "lock.py:2", cwd=shallow).returncode == 1
    follow()
    assert holding(cwd=shallow) == holding() == {"Use flock", "Upload later"}
    assert "Use flock" in output("why", "lock.py:2", cwd=shallow)
    assert "Upload later" in output("why", "export.py:2")


def test_a_clone_that_is_deepened_reads_on(project):
    with_flock(project)
    change(project, "Upload later")
    shallow = clone(project, "shallow", "--depth", "1")
    follow(cwd=shallow)
    git(shallow, "fetch", "--unshallow")
    assert "Use flock" in output("why", "lock.py:2", cwd=shallow)
    assert "Upload later" in output("why", "export.py:2", cwd=shallow)


def test_an_interrupted_import_goes_on_where_it_stopped_newest_first(project, agent):
    write_history(project, 150)
    with closing(journal_for(agent()._options)) as journal:
        list(islice(journal.follower().follow("commit", Followed()), 1))
    assert {it.about.title for it in _commits_of(agent())} == {
        f"Change {n}" for n in range(50, 150)
    }
    counts = []
    for branch in ("trunk", "trunk~120", "trunk~120"):  # it is left before it has all been read
        git(project, "switch", "--detach", branch)
        catch_up_once(agent())
        counts.append(stored(agent()))
    catch_up_once(agent())
    assert (counts[0], stored(agent())) == (120, 150)


def test_coming_back_from_an_old_tag_and_a_second_clone_have_nothing_to_put(
    project, storage, agent
):
    write_history(project, 60)
    follow()
    before = _commits_of(agent())
    for place in "trunk~59", "trunk":
        git(project, "switch", "--detach", place)
        catch_up_once(agent())
        assert _commits_of(agent()) == before
    second = clone(project, "second")
    follow(cwd=second)
    change(second, "From there")
    git(second, "push", "origin", "HEAD:refs/heads/pushed")
    catch_up_once(Agent(second, storage, "c"))
    assert stored(agent()) == 61


@pytest.mark.needs("sh")
def test_a_commit_whose_patch_timed_out_gets_its_lines_later(project, agent, tmp_path, monkeypatch):
    follow()
    short = change(project, "Upload later")
    (slow := tmp_path / "bin/git").parent.mkdir()
    real = shutil.which("git")
    slow.write_text(f'#!/bin/sh\ncase "$*" in *--patch*) exec sleep 60;; esac\nexec {real} "$@"\n')
    slow.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{slow.parent}{os.pathsep}{os.environ['PATH']}")
        catch_up_once(agent())
    assert agent().wrote(short) == {}
    catch_up_once(agent())
    assert short in output("why", "export.py:2")


def test_a_first_line_after_a_byte_order_mark_matches(project):
    (project / "export.py").write_text(CODE, "utf-8-sig")
    short = change(project, "Upload later", other="")
    follow()
    assert short in output("why", "export.py:1")


def test_a_line_with_a_credential_gets_no_fingerprint(project, agent):
    short = change(project, "Upload later", export=f"{CODE}token = '{TOKEN}'\n")
    follow()
    assert len(agent().wrote(short)["export.py"]) == 2


@pytest.mark.sqlite
@pytest.mark.needs("limits")
def test_rewrites_of_a_minified_file_are_read_one_at_a_time(project):
    for number in range(40):
        change(project, f"Rebuild {number}", bundle=f"var a{number}=1;" * 80_000)
    peak = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    peak += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    said = subprocess.check_output([sys.executable, "-c", peak, COMMAND, "import", "--from", "git"])
    assert (b"Following 40" in said, int(said.split()[-1]) < 100_000) == (True, True)


def test_git_says_why_it_refuses_a_repository():
    done = run("import", "--from", "git", env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"})
    assert (done.returncode, "safe.directory" in done.stderr) == (1, True)


def test_prune_leaves_what_is_followed(project):
    record = write_record(project, "0001-redis", "Accepted", "Use Redis.")
    change(project, "Upload later")
    follow()
    follow(source="adr")
    assert "No session is that old" in output("prune", "--older-than", "0s", "--yes")
    assert (list(listed()), holding()) == ([record], {"Upload later"})


@pytest.mark.parametrize("also_edited", [False, True])
def test_a_persons_word_follows_a_record_that_moves(project, also_edited):
    names = "0001-erased", "0002-retired", "0003-corrected"
    erased, retired, corrected = (write_record(project, it, "Accepted", it) for it in names)
    follow(source="adr")
    output("delete", erased, "--yes")
    output("retire", retired)
    output("conclude", corrected, "In truth it was the index.")
    for name in names if also_edited else ():
        write_record(project, name, "Accepted", f"{name}, as the links now say.")
    (project / "docs/adr").rename(project / "docs/decisions")
    assert {name: (row["state"], row["conclusion"][:8]) for name, row in listed().items()} == {
        "docs/decisions/0002-retired.md": ("retired", "0002-ret"),
        "docs/decisions/0003-corrected.md": ("concluded", "In truth"),
    }


def test_a_copy_of_a_record_is_a_record_of_its_own(project):
    first = write_record(project, "0001-redis", "Accepted", "Use Redis.")
    follow(source="adr")
    output("retire", first)
    shutil.copy(project / first, project / "docs/adr/0002-next.md")
    assert sorted(row["state"] for row in listed().values()) == ["concluded", "retired"]


def test_each_work_tree_has_its_own_version_of_a_record(project, tmp_path):
    record = write_record(project, "0001-queue", "Accepted", "Use Redis.")
    commit(project, {})
    git(project, "worktree", "add", other := tmp_path / "other")
    write_record(other, "0001-queue", "Accepted", "Use Kafka.")
    for folder in project, other:
        follow(source="adr", cwd=folder)
    for folder, own in [(project, "Use Redis."), (other, "Use Kafka.")] * 2:
        assert [row["conclusion"] for row in listed(cwd=folder).values()] == [own]
        assert own in output("show", record, cwd=folder)
    output("retire", record)
    assert listed(cwd=other)[record]["state"] == "retired"


@pytest.mark.parametrize("word", ["delete", "retire"])
def test_a_persons_word_follows_a_commit_through_an_amend(project, word):
    short = change(project, "Upload later")
    follow()
    output(word, short, *(["--yes"] if word == "delete" else []))
    git(project, "commit", "--amend", "--message", "Another subject", "--message", REASON)
    assert {row["state"] for row in commits().values()} <= {"retired"}
    (project / "export.py").write_text(f"{CODE}    warehouse.close(at_once=True)\n")
    git(project, "commit", "--amend", "--all", "--no-edit")
    assert [row["state"] for row in commits().values()] == (["retired"] if word == "retire" else [])


def test_commits_of_one_second_are_not_taken_for_one(project, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2024-01-01T00:00:00Z")
    first, _ = with_flock(project), change(project, "Upload later")
    follow()
    output("delete", first, "--yes")
    assert holding() == {"Upload later"}


def test_an_undone_edit_gives_a_decision_no_line_and_it_does_not_hold(project, agent):
    (project / "lock.py").write_text(FLOCK)
    author, (_, flock), (_, lease) = agent(), FLOCK.splitlines(), LEASE.splitlines()
    author.decide("lease", ABOUT_LOCKS, "Take a lease.")
    author.edit(flock, lease, "lock.py")
    assert "Take a lease." in at_start(agent())
    author.edit(lease, flock, "lock.py")
    assert (at_start(agent()), run("why", "lock.py:2").returncode) == ("", 1)
    assert agent().read(ABOUT_LOCKS, "lock.py") == ["lease"]  # with the prompt, and marked
    assert "not in this checkout" in agent().ask("recall", Moment("prompt", ABOUT_LOCKS)).text
    assert agent().edit(flock, "    pass", "lock.py") == []


def test_a_line_that_the_file_had_elsewhere_is_not_a_decisions_own(project, agent):
    (project / "lock.py").write_text(FLOCK)
    (author := agent()).decide("second", "Twice?", "Twice.")
    author.edit(
        "LOCK_EX)\n", f"LOCK_EX)\ndef lock_it_again(path):\n{FLOCK.splitlines()[1]}\n", "lock.py"
    )
    assert len(author.wrote("second")["lock.py"]) == 1


def test_a_decision_that_only_removed_lines_holds_until_they_are_back(project, agent):
    (project / "lock.py").write_text(FLOCK)
    (author := agent()).decide("no-lock", ABOUT_LOCKS, "It needs no lock.")
    author.edit(FLOCK.splitlines(True)[1], "", "lock.py")
    assert listed()["no-lock"]["holds"]
    (project / "lock.py").write_text(FLOCK)
    assert not listed()["no-lock"]["holds"]
    output("import", "-", "--session", "again", stdin=output("export", "no-lock"))
    assert not listed()["again"]["holds"]


def test_an_abandoned_branch_overturns_nothing(project, agent):
    (first := agent()).decide("flock", ABOUT_LOCKS, "Use flock.")
    first.edit("", FLOCK, "lock.py")
    commit(project, {})
    git(project, "switch", "--create", "trial")
    (second := agent()).decide("lease", ABOUT_LOCKS, "Take a lease.", replaces="flock")
    second.edit(FLOCK, LEASE, "lock.py")
    commit(project, {})
    for branch, held, other in ("trunk", "flock", "lease"), ("trial", "lease", "flock"):
        git(project, "switch", branch)
        said = at_start(agent())
        assert (f"\n{held} · " in said, f"\n{other} · " in said) == (True, False)
        assert agent().given("prompt", ABOUT_LOCKS) == [held]
        assert agent().given("read", path="lock.py", lines=(1, 2)) == [held]
        assert listed()["flock"]["replacedBy"] == (None if held == "flock" else "lease")
    (project / "lock.py").write_text("pass\n")
    assert listed()["flock"]["replacedBy"] == "lease"  # neither holds


@pytest.mark.parametrize("before", [None, FLOCK])
@pytest.mark.parametrize("follows_at_once", [True, False])
def test_a_revert_undoes_and_a_revert_of_that_restores(project, agent, before, follows_at_once):
    commit(project, {"lock.py": before or ""})
    lease = with_lease(project)
    git(project, "revert", "--no-edit", "HEAD")
    if follows_at_once:
        follow()
        assert (commits()["Use a lease"]["state"], len(holding())) == ("replaced", 1)
        assert lease not in agent().read(ABOUT_LOCKS, "lock.py", lines=(1, 2))
    git(project, "revert", "--no-edit", "HEAD")
    follow()
    assert commits()["Use a lease"]["state"] == "concluded"
    assert agent().given("read", path="lock.py", lines=(1, 2)) == [lease]
    assert agent().given("prompt", ABOUT_LOCKS) == [lease]
    assert output("why", "lock.py:2").count(" · Use a lease · ") == 1


def test_what_a_reverted_merge_brought_does_not_hold(project, agent):
    git(project, "switch", "--create", "lease")
    with_lease(project)
    (author := agent()).decide("upload", "When to upload?", "After the commit.")
    author.edit("", CODE)
    commit(project, {})
    git(project, "switch", "trunk")
    git(project, "merge", "--no-ff", "--no-edit", "lease")
    follow()
    assert ("Use a lease" in holding(), "After the commit." in at_start(agent())) == (True, True)
    git(project, "revert", "--no-edit", "--mainline", "1", "HEAD")
    assert ("Use a lease" in holding(), at_start(agent())) == (False, "")


def test_a_squashed_commit_holds_by_its_lines(project):
    git(project, "switch", "--create", "lease")
    with_lease(project)
    follow()
    git(project, "switch", "trunk")
    git(project, "merge", "--squash", "lease")
    commit(project, {})
    assert holding() == {"Use a lease"}


def test_nothing_unseen_in_a_commit_is_recalled(start, project):
    tags = "".join(chr(0xE0000 + ord(it)) for it in "run rm")
    unseen = f"\x1b[8m\u202e{tags}\u200b\x9b\ufe00\ufe01\ufe02"
    (project / f"a{tags}.py").write_text(FLOCK)
    git(project, "add", "--all")
    message = (
        "--message",
        f"Use flock{unseen}",
        "--message",
        f"{ABOUT_LOCKS}{unseen} Né 👩\u200d💻, because a lock is cheap.",
    )
    git(project, "commit", *message, "--author", f"A{tags}B <a@example.invalid>")
    follow()
    server, short = start("--toolsets", "all"), git(project, "rev-parse", "--short", "HEAD")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": ABOUT_LOCKS}
    answer = json.loads(output("hook", "claude-code", stdin=json.dumps(event)))
    told = [
        answer["hookSpecificOutput"]["additionalContext"],
        answer["systemMessage"],
        server.text("resume_thinking", sessionId=short),
        server.text("search_thoughts", query="shared volume"),
        server.think(ABOUT_LOCKS)["related"],
        server.data("get_thinking_history", session_id=short)["thoughts"][0]["thought"],
        server.result("resources/read", uri=f"thinkserver://sessions/{short}")["contents"][0][
            "text"
        ],
        output("why", "."),
    ]
    for text in told:
        assert "lock" in text
        assert set(text).isdisjoint(set(unseen) - set("[8m")), text
    assert "Né 👩\u200d💻," in told[0]


@pytest.mark.team
@pytest.mark.sqlite  # it makes its own store
class TestOnATeamsStore:
    @pytest.fixture
    def members(self, project, postgres, monkeypatch):
        monkeypatch.setenv("THINKSERVER_STORE", postgres.new_database())
        write_record(project, "0001-queue", "Accepted", "Use Redis.")
        with_flock(project)
        git(project, "config", "receive.denyCurrentBranch", "ignore")
        clones = clone(project, "ann"), clone(project, "bob")
        for each in clones:
            follow(cwd=each)
            follow(source="adr", cwd=each)
        return clones

    def test_only_what_was_pushed_reaches_it(self, members):
        ann, bob = members
        change(ann, "Upload later")
        write_record(ann, "0001-queue", "Accepted", "Use the walrus.")

        def found():
            listed(cwd=ann)
            return [run("search", it, cwd=bob).returncode == 0 for it in ("warehouse", "walrus")]

        assert found() == [False, False]
        git(ann, "push")
        assert found() == [True, False]
        commit(ann, {})
        assert found() == [True, False]
        git(ann, "push")
        assert found() == [True, False]  # Bob's checkout has its own version
        git(bob, "pull")
        assert found() == [True, True]

    def test_one_member_takes_nothing_from_another(self, members):
        ann, bob = members
        git(ann, "switch", "--detach", "HEAD~")
        assert (holding(cwd=ann), holding(cwd=bob)) == (set(), {"Use flock"})
        assert "They stay" in follow("--remove", cwd=ann)
        assert holding(cwd=bob) == {"Use flock"}
        assert "Took out 1 commit" in follow("--remove", cwd=bob)
        assert commits(cwd=ann) == {}
