"""A line is worth its tokens, and a decision stays with its code."""

import json
from zlib import crc32

import pytest

from tests.support import commit, git, output
from tests.thinking.test_following import follow
from tests.thinking.test_recall import FILLER
from thinkserver.thinking.projects import source
from thinkserver.thinking.recall.moment import Moment
from thinkserver.thinking.text import fingerprints, reasons

pytestmark = pytest.mark.usefixtures("repository")
WHY = "The carrier bans clients that retry, so we ask only once."
OTHER = "Invoices are rounded to cents, because the ledger rejects fractions."
TRACK = (
    "def track(parcel):\n    status = carrier.ask(parcel, 'now', retries=0)\n    return status\n"
)
TRACK += "def forget(parcel):\n    carrier.cancel_tracking(parcel)\n"
INVOICE = "def total(invoice):\n    return round_to_cents(ledger.sum(invoice))\n"
HEADER = "commit {}\nAuthor: A <a@example.invalid>\nDate:   Mon Jan 5 10:00:00 2026 +0000\n\n"


def committed(project, body, subject="Change tracking", files=None):
    for name, text in (files or {"track.py": TRACK}).items():
        (project / name).write_text(text)
    git(project, "add", "--all")
    git(project, "commit", "--cleanup=verbatim", "--message", f"{subject}\n\n{body}")
    follow()


def told(one, kind, path="track.py", **more):
    return one.ask("recall", Moment(kind, path=path, **more)).text.partition("\n")[2]


def on_removing(one, project, path="track.py"):
    return told(one, "edit", path, old=(project / path).read_text())


@pytest.mark.parametrize(
    "body",
    [
        f"## Summary\n\n{WHY}\n\n## Test Plan\n\nRan it, and the tests pass.",
        f"<!--\nSay why, because reviewers do not know.\n-->\n\n{WHY}",
        f"Summary:\nPull Request resolved: https://example.invalid/1\n\n{WHY}\n\nReviewed By: a",
        WHY.replace(", ", ",\r\n"),
        f"Fix two issues:\n\n- {WHY}\n- Typos",
        f"{WHY}\n\nPart of ENT-108\n\nTrust: A B <a@example.invalid>",
    ],
)
def test_the_line_has_the_sentence_and_no_template(project, agent, body):
    committed(project, body)
    assert told(agent(), "read").endswith(f"Reason: {WHY}")


@pytest.mark.parametrize(
    "body",
    [
        f"* Ask the carrier once\n\n{WHY}\n\n* Round invoices\n\n{OTHER}",
        f"{HEADER.format('a' * 40)}    Ask the carrier once\n    \n    {WHY}\n\n"
        f"{HEADER.format('b' * 40)}    Round invoices\n    \n    {OTHER}",
    ],
)
def test_each_part_of_a_squash_has_its_own_reason(project, agent, body):
    subject = "Both (#7)" if body.startswith("*") else "Squashed commit of the following:"
    committed(project, body, subject, {"track.py": TRACK, "invoice.py": INVOICE})
    for path, own, other in ("track.py", WHY, OTHER), ("invoice.py", OTHER, WHY):
        line = on_removing(agent(), project, path)
        assert (own in line, other in line, "Squashed" in line) == (True, False, False), line


@pytest.mark.parametrize("trailer", ["Ruled-out", "Rejected"])
def test_a_trailer_may_be_a_rejected_option(project, agent, trailer):
    committed(project, f"{trailer}: exponential backoff | the second try earns a ban\nBlast: local")
    line = on_removing(agent(), project)
    assert line.endswith("Rejected exponential backoff: the second try earns a ban")


def test_a_trailer_alone_is_no_reason_and_a_sentence_in_thai_is(project, agent):
    committed(project, "Trust: Somebody With A Very Long Name Indeed <a@example.invalid>")
    assert on_removing(agent(), project) == ""
    thai = "ผู้ให้บริการขนส่งจะแบนไคลเอนต์ที่ลองใหม่ เราจึงถามเพียงครั้งเดียว"
    committed(project, thai, files={"invoice.py": INVOICE})
    assert thai in told(agent(), "read", "invoice.py")


def test_one_that_gives_no_reason_is_found_but_not_volunteered(project, agent):
    body = "Add 13 unit tests for the tracking of parcels. Address the review comments."
    committed(project, body)
    assert agent().read("Add unit tests for the tracking of parcels", "track.py") == []
    assert "13 unit tests" in output("why", "track.py")
    assert "13 unit tests" in output("search", "parcels")


def test_a_line_is_whole_sentences_and_the_reason_comes_before_the_title(project, agent):
    long = f"{'The carrier is slow and ' * 11}it fails, so we ask once."
    committed(project, f"{long} {OTHER}", "Change the way in which parcels are tracked, once more")
    line = on_removing(agent(), project)
    assert (len(line) <= 400, "…" in line, long in line) == (True, False, True)


def test_an_edit_of_lines_that_nobody_wrote_brings_nothing(project, agent):
    committed(project, WHY)
    (project / "track.py").write_text(TRACK + "carrier_retries_elsewhere = 1\n")
    one = agent()
    assert one.edit("carrier_retries_elsewhere = 1", "carrier_retries = 2", "track.py") == []


def test_a_read_brings_one_that_wrote_a_fair_part_of_it(project, agent):
    committed(project, WHY)
    others = "".join(f"setting_number_{n} = {n}\n" for n in range(90))
    (project / "track.py").write_text(TRACK + others)
    assert told(agent(), "read", lines=(1, 90)) == ""
    assert WHY in told(agent(), "read", lines=(1, 10))


@pytest.mark.parametrize("kind", ["read", "edit"])
def test_a_persons_note_on_a_file_comes_whatever_the_prompt(project, agent, kind):
    commit(project, {"track.py": FILLER})
    output("note", "Never use go-git Checkout here.", "--file", "track.py")
    one = agent()
    one.given("prompt", "Paint the login button green")
    assert "Never use go-git Checkout" in told(one, kind)
    assert told(one, kind) == ""


def test_a_formatter_takes_no_decision_away(project, agent):
    committed(project, WHY, files={"track.py": "status = carrier.ask(parcel, 'now', retries=0)\n"})
    wrapped = 'status = carrier.ask(\n    parcel,\n    "now",\n    retries=0,\n);\n'
    commit(project, {"track.py": wrapped})
    assert WHY in told(agent(), "read")
    assert json.loads(output("why", "track.py:1", "--json"))[0]["holds"]


def test_a_fingerprint_of_release_2_0_still_matches():
    assert crc32(b"queue.put(job,'now')") in fingerprints.of_text("queue.put(job, 'now')")


def test_a_decision_follows_its_file_and_lines_that_move_together(project, agent):
    committed(project, WHY, files={"track.py": TRACK + INVOICE})
    git(project, "mv", "track.py", "moved.py")
    assert WHY in told(agent(), "read", "moved.py")
    assert WHY in on_removing(agent(), project, "moved.py")
    git(project, "mv", "moved.py", "track.py")
    commit(project, {"track.py": INVOICE, "parcels.py": TRACK})
    assert WHY in on_removing(agent(), project, "parcels.py")


def test_a_generated_file_leaves_room_for_what_was_written_by_hand(project, agent):
    generated = "".join(f"GENERATED_CONSTANT_{n} = {n}\n" for n in range(6000))
    committed(project, WHY, files={"a_generated.py": generated, "track.py": TRACK})
    assert WHY in output("why", "track.py:2")


def test_a_hook_reads_only_the_file_at_hand(project, agent, monkeypatch):
    committed(project, WHY, files={"track.py": TRACK, "invoice.py": INVOICE})
    agent().given("start")
    stamp, looked_at = source.stamp, set()
    monkeypatch.setattr(source, "stamp", lambda file: looked_at.add(file.name) or stamp(file))
    assert WHY in told(agent(), "read")
    assert ("track.py" in looked_at, "invoice.py" in looked_at) == (True, False)


def test_why_takes_a_range_of_lines(project):
    committed(project, WHY)
    committed(project, OTHER, "Round", {"track.py": TRACK + INVOICE})
    assert [it in output("why", "track.py:1-3") for it in (WHY, OTHER)] == [True, False]
    assert [it in output("why", "track.py:5-7") for it in (WHY, OTHER)] == [True, True]


def test_the_chooser_goes_by_position_in_a_language_that_it_does_not_know():
    first = "Der Zusteller sperrt jeden Kunden nach einem zweiten Versuch."
    weighed = reasons.weighed(f"{first} Wir fragen deshalb nur einmal nach.")
    assert [it.text for it in reasons.best(weighed, 70)] == [first]


def test_a_few_lines_answer_as_they_do_in_the_whole_file():
    call = ["upload(", *(f"    a{number}," for number in range(18)), ")", "    .then(done)"]
    text = "\n".join([*call, "queue.put(job, 'now')", *call[:-1], *call[:9], ")"] * 2)
    whole = list(fingerprints.spans(text))
    for line in range(text.count("\n") + 1):
        expected = {it for it, first, last in whole if first <= line <= last}
        assert fingerprints.of_lines(text, line, line) == expected
