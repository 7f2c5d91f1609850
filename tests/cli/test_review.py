"""`why --diff`, and what an agent is told when it prints a diff."""

import json
import textwrap

import pytest

from tests.hosts.test_capture import ONCE, TWICE, WHY, talk  # noqa: F401 - a fixture
from tests.support import commit, git, output, run

INVOICE = "def total(invoice):\n    return round_to_cents(ledger.sum(invoice))\n"
ROUNDING = "Sums are rounded to cents, because <the ledger> rejects *fractions* of `a_b`."
RETRYING = "The carrier lifted its ban, so a second try now hides most of its outages."
OWN_WORDS = "Never trust that carrier, because its owner is a crook."


@pytest.fixture
def base(talk, project):  # noqa: F811
    talk().turn()
    return commit(project, {})


@pytest.fixture
def change(talk, base):  # noqa: F811
    """Two decisions, one of which has rewritten a line and one has made a file."""
    one = talk("later")
    one.turn(OWN_WORDS, TWICE, RETRYING)
    one.say("Add up the invoices")
    one.write(INVOICE, "a sum.py")
    one.end(ROUNDING)


def review(*flags):
    lists = json.loads(output("why", "--diff", *flags, "--json"))
    return [
        [(it["reason"].split(" · ")[-1], it["places"]) for it in lists[name]]
        for name in ("changes", "why")
    ]


@pytest.mark.sqlite
def test_it_lists_what_is_undone_and_why(project, base, change):
    changed, (rounding, retrying) = found = review()
    assert changed == [(f"Agent: {WHY}", {"track.py": [[2, 2]]})]
    assert rounding == (f"Agent: {ROUNDING}", {"a sum.py": [[1, 2]]})
    assert (RETRYING in retrying[0], retrying[1]) == (True, {"track.py": [[2, 2]]})
    undone, _, why = output("why", "--diff").partition("Why this change:")
    assert (WHY in undone, "track.py: line 2" in undone, WHY in why) == (True, True, False)
    commit(project, {})
    assert run("why", "--diff").stderr == "There is no change.\n"
    assert review(base) == found


def test_a_move_or_a_formatter_changes_no_decision(project, base):
    wrapped = ONCE.replace("(parcel, retries=0)", "(\n        parcel,\n        retries=0,\n    )")
    (project / "track.py").unlink()
    (project / "moved.py").write_text(wrapped)
    done = run("why", "--diff")
    assert (done.returncode, done.stderr) == (1, "No decision wrote any line of it.\n")


@pytest.mark.sqlite
def test_markdown_has_no_id_and_the_persons_words_only_on_request(change):
    text = output("why", "--diff", "--format", "markdown")
    assert not any(it["id"] in text for it in json.loads(output("sessions", "--json")))
    assert ("crook" in text, "<the" in text, RETRYING in text) == (False, False, True)
    assert OWN_WORDS in output("why", "--diff", "--format", "markdown", "--my-words")


@pytest.mark.sqlite
@pytest.mark.parametrize("width", [72, 1000])
def test_a_squashed_description_gives_each_reason_back(project, change, tmp_path, width):
    lines = output("why", "--diff", "--format", "markdown").split("\n")
    body = "\n".join(textwrap.fill(it, width, break_on_hyphens=False) for it in lines)
    git(project, "add", "--all")
    git(project, "commit", "--message", f"Retry, and add up (#7)\n\n{body}")
    git(project, "clone", ".", theirs := tmp_path / "theirs")
    elsewhere = "--storage-dir", str(tmp_path / "their store")
    output("import", "--from", "git", *elsewhere, cwd=theirs)
    for place, own in ("track.py:2", RETRYING), ("a sum.py", ROUNDING.replace("*", "")):
        said = output("why", place, *elsewhere, cwd=theirs).split("\n")[1]
        assert said.replace("*", "") == f"  Reason: {own}"


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["--diff", "nonsense"], 1, '"nonsense" is no commit'),
        (["--diff=--output=x"], 1, "is no commit"),
        (["track.py", "--diff"], 2, "either a FILE or --diff"),
        (["track.py", "--format", "markdown"], 2, "--format goes with --diff"),
    ],
)
def test_a_bad_argument_is_refused_with_its_cause(base, flags, code, cause):
    done = run("why", *flags)
    assert (done.returncode, cause in done.stderr) == (code, True), done.stderr


def test_before_the_first_commit_every_file_is_new(talk):  # noqa: F811
    talk().turn()
    assert review() == [[], [(f"Agent: {WHY}", {"track.py": [[1, 2]]})]]


def test_an_agent_that_prints_a_diff_is_told_what_it_undoes_once(talk, project, change):  # noqa: F811
    reviewer, printed = talk("reviewer"), {"stdout": git(project, "diff")}
    assert reviewer.use("Bash", printed, command="cat notes.patch") == ""
    told = reviewer.use("Bash", printed, command="gh pr diff 7")
    assert (WHY in told, RETRYING in told) == (True, False)
    assert reviewer.use("Bash", printed, command="git --no-pager diff") == ""


def test_a_second_copy_of_a_line_is_not_its_first_authors(project, base):
    padded = ONCE + "pass\n" * 50
    commit(project, {"track.py": padded})
    (project / "track.py").write_text(padded + ONCE)
    assert run("why", "--diff").returncode == 1
