"""A repository's commits and decision records, followed."""

import json

import pytest

from tests.support import commit, git, listed, make_repository, output, run
from thinkserver.thinking.projects.commits import Commit
from thinkserver.thinking.sources import commit_reasons
from thinkserver.thinking.text.fingerprints import of_text

REASON = "The warehouse holds a lock during each upload, so the invoice export has to commit first."
CODE = "def export_invoices(warehouse):\n    warehouse.upload(after_commit=True)\n"
TOKEN = "ghp_" + "a1B2" * 9


def change(folder, subject, body=REASON, **files):
    for name, content in (files or {"export": CODE}).items():
        (folder / f"{name}.py").write_text(content)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", subject, "--message", body)
    return git(folder, "rev-parse", "--short", "HEAD")


def commits(**options):
    return {row["title"]: row for row in listed("--commits", **options).values()}


def follow(*more, source="git", **options):
    return output("import", "--from", source, *more, **options)


@pytest.mark.parametrize(
    ("author", "subject", "body", "files", "gives_one"),
    [
        ("a", "Upload later", REASON, 1, True),
        (
            "a",
            "Upload later",
            "- Commit first, because the upload holds a lock\n- Add a test",
            1,
            True,
        ),
        ("a", "上传", "因为上传时仓库会持有锁，所以必须先提交再导出发票。", 1, True),  # noqa: RUF001
        ("agent[bot]", "Upload later", REASON, 1, True),
        ("a", "Upload later", "The upload holds a lock too long.", 1, True),
        ("a", "Upload later", "It is much better this way.", 1, False),
        ("a", "Upload later", "", 1, False),
        (
            "a",
            "Fix",
            "Signed-off-by: A B <a@b.invalid>\nCo-Authored-By: C D E <c@d.invalid>\nFixes #12",
            1,
            False,
        ),
        (
            "a",
            "Fix (#3)",
            "* fix the typo in the docs\n\n* address review comments\n\n* wip",
            1,
            False,
        ),
        ("dependabot[bot]", "Bump x from 1 to 2", REASON, 1, False),
        ("a", "Reformat with black", REASON, 9, False),
        ("a", "Rename the package", REASON, 41, False),
    ],
)
def test_what_counts_as_a_reason(author, subject, body, files, gives_one):
    commit = Commit("", "", "", author, "", "", subject, body)
    is_sweep = commit_reasons.is_sweep(commit, list(map(str, range(files))))
    assert (bool(commit_reasons.reasons(commit)) and not is_sweep) == gives_one


def test_a_commit_is_a_decision_that_lists_hide_and_copy_leaves(start, repository, tmp_path):
    short = change(
        repository, "Upload after the commit", f"{REASON} {TOKEN}\n\nAcked-by: A <a@b.invalid>"
    )
    change(repository, "Tidy", "", other="x = 1\n")
    assert "import --from git" in run("sessions").stderr
    assert "Following 1 commit, 1 of them new" in follow()
    assert "Following 1 commit, 0 of them new" in follow()
    (row,) = commits().values()
    assert (row["id"], row["author"], row["files"]) == (short, "tests", ["export.py"])
    assert row["conclusion"] == f"{REASON} ghp_[masked]"
    for text in (
        output("why", "export.py"),
        output("why", "export.py:2"),
        output("search", "lock"),
    ):
        assert (short in text, "holds a lock" in text) == (True, True)
    hint = run("sessions").stderr
    assert (listed(), "--from git" in hint, "--commits" in hint) == ({}, False, True)
    assert "no recorded thoughts" in start().text("resume_thinking")
    output("copy", "--to", tmp_path / "other")
    assert listed("--commits", "--storage-dir", tmp_path / "other") == {}
    assert "Took out 1 commit" in follow("--remove")
    change(repository, "Another", other="x = 2\n")
    assert commits() == {}
    assert "Following 2 commits" in follow()


def test_what_a_commit_a_rebase_or_a_reset_does_is_followed(repository):
    change(repository, "Kept", a="a")
    follow()
    for name in ("Retired", "Erased", "Corrected"):
        change(repository, name, **{name: name})
    before = commits()
    output("retire", before["Retired"]["id"])
    output("delete", before["Erased"]["id"], "--yes")
    output("conclude", before["Corrected"]["id"], "In truth it was the index.")
    output("note", "We no longer upload.", "--replaces", before["Kept"]["id"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2030-01-01T00:00:00Z")
        git(repository, "rebase", "--force-rebase", "HEAD~4")

    def facts():
        return {
            title: (row["state"], row["conclusion"])
            for title, row in commits().items()
            if row["holds"]
        }

    wanted = {
        "Kept": ("replaced", REASON),
        "Retired": ("retired", REASON),
        "Corrected": ("concluded", "In truth it was the index."),
    }
    assert facts() == wanted
    tip = commits()["Corrected"]["id"]
    assert tip == git(repository, "rev-parse", "--short", "HEAD") != before["Corrected"]["id"]
    git(repository, "reset", "--hard", "HEAD~3")
    assert facts().keys() == {"Kept"}
    assert "not in this checkout" in output("search", "index")
    git(repository, "reset", "--hard", tip)
    follow()
    assert facts() == wanted


def test_a_reverted_commit_is_replaced_by_its_revert(repository):
    change(repository, "Upload after the commit")
    git(repository, "revert", "--no-edit", "HEAD")
    follow()
    revert = git(repository, "rev-parse", "--short", "HEAD")
    assert commits()["Upload after the commit"]["replacedBy"] == revert


def test_a_commit_of_recorded_work_is_not_said_twice(repository):
    thought = {"thought": "Upload after the commit.", "thoughtNumber": 1, "totalThoughts": 1}
    recorded = {"thoughts": [thought], "lines": {"export.py": sorted(of_text(CODE))}}
    output("import", "-", stdin=json.dumps(recorded))
    change(repository, "The same work")
    change(repository, "Other work", other="completely_other = 'lines of code'\n")
    follow()
    assert commits().keys() == {"Other work"}


def test_since_takes_a_date_or_a_commit(repository):
    first = change(repository, "First", a="a")
    change(repository, "Second", b="b")
    for since, titles in (
        ("2099-01-01", set()),
        (first, {"Second"}),
        ("2000-01-01", {"First", "Second"}),
    ):
        follow("--since", since)
        assert commits().keys() == titles


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["git", "--since", "soon"], "neither a date"),
        (["git", "--since", "2026-13-01"], "neither a date"),
        (["git", "docs"], "does not go with"),
        (["adr"], "Name their folder"),
        (["adr", "missing"], "cannot be read"),
        (["adr", ".."], "not in this project"),
        (["claude-code", "--remove"], "does not go with"),
    ],
)
def test_a_bad_argument_is_named(repository, arguments, cause):
    done = run("import", "--from", *arguments)
    assert (done.returncode > 0, cause in done.stderr) == (True, True), done.stderr


def write_record(project, name, status, decision, more=""):
    (project / "docs/adr").mkdir(parents=True, exist_ok=True)
    text = f"# {name}\n\nDate: 2024-05-0{name[3]}\n\n## Status\n\n{status}\n\n"
    text += "## Context\n\nJobs get lost.\n"
    (project / f"docs/adr/{name}.md").write_text(f"{text}{more}\n## Decision\n\n{decision}\n")
    return f"docs/adr/{name}.md"


def test_records_are_followed_with_their_states_and_links(start, repository):
    (repository / "queue.py").touch()
    options = "\n## Considered Options\n\n* Redis\n* Kafka\n"
    old = write_record(
        repository, "0001-redis", "Accepted", 'Chosen option: "Redis", in queue.py.', options
    )
    open_ = write_record(repository, "0003-cache", "Proposed", "Cache the walrus.")
    dropped = write_record(repository, "0004-cron", "Deprecated", "Use cron.")
    (repository / "docs/adr/0005-broken.md").write_bytes(b"\0\1\2")
    assert "--from adr" in run("sessions").stderr
    done = run("import", "--from", "adr")
    assert ("Following 3 decision records" in done.stdout, "0005-broken.md" in done.stderr) == (
        True,
        True,
    )
    assert "Rejected Kafka" in output("why", "queue.py")
    start().think("Recorded here", sessionId="own")

    def states():
        return {name: (row["state"], row["replacedBy"]) for name, row in listed().items()}

    assert list(states()) == ["own", dropped, open_, old]
    assert [states()[it][0] for it in (old, open_, dropped)] == [
        "concluded",
        "unfinished",
        "retired",
    ]
    output("retire", open_)
    output("delete", dropped, "--yes")
    new = write_record(
        repository, "0002-sqs", "Accepted\n\nSupersedes [1](0001-redis.md)", "Use SQS."
    )
    write_record(repository, "0003-cache", "Accepted", "Cache the seal.")
    write_record(repository, "0004-cron", "Accepted", "Use cron after all.")
    assert states() == {
        "own": ("unfinished", None),
        old: ("replaced", new),
        new: ("concluded", None),
        open_: ("retired", None),
    }
    assert (run("search", "walrus").returncode, open_ in output("search", "seal")) == (1, True)
    write_record(repository, "0002-sqs", "Accepted", "Use SQS beside it.")
    assert states()[old] == ("concluded", None)
    (repository / new).unlink()
    assert not listed()[new]["holds"]
    follow("--remove", source="adr")
    assert list(states()) == ["own"]


def test_a_reason_reaches_another_clone_through_git_alone(repository, tmp_path):
    ours = make_repository(tmp_path / "ours")
    git(tmp_path, "clone", ours, theirs := tmp_path / "theirs")
    elsewhere = {"cwd": theirs, "env": {"MCP_STORAGE_DIR": str(tmp_path / "their store")}}
    short = change(ours, "Upload the invoice export after the commit")
    follow(**elsewhere)
    git(theirs, "pull")

    def hook(**event):
        event |= {"session_id": "s", "cwd": str(theirs)}
        return output("hook", "claude-code", stdin=json.dumps(event), **elsewhere)

    assert hook(hook_event_name="SessionStart", source="startup") == ""
    said = hook(
        hook_event_name="UserPromptSubmit",
        prompt="Why does the invoice export upload to the warehouse hold a lock?",
    )
    assert (short in said, REASON in said) == (True, True)


def test_a_commit_ranks_below_what_was_recorded(start, repository):
    change(repository, "The lock")
    follow()
    start().think(
        f"{REASON} We tried it twice.", sessionId="own", title="The lock", nextThoughtNeeded=False
    )
    change(repository, "The lock", other="b")
    assert output("search", "warehouse", "lock").startswith("own #1")
    assert start().think(f"Why? {REASON}")["related"].startswith("own · ")


def test_a_record_with_no_date_has_that_of_its_commit(repository, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2021-03-04T12:00:00Z")
    commit(repository, {"docs/adr/0001-queue.md": "# Queue\n\n## Decision\n\nUse a queue.\n"})
    output("import", "--from", "adr")
    assert listed()["docs/adr/0001-queue.md"]["updated"].startswith("2021-03-04")
