"""Decision records, as people write them."""

import os
from pathlib import Path

import pytest

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.sources import records
from thinkserver.thinking.sources.record_text import Record


def write(root: Path, files: dict[str, str | bytes]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode() if isinstance(text, str) else text)


def read(root: Path, files: dict[str, str | bytes]) -> tuple[list[Record], dict[str, str]]:
    write(root, files)
    return records.read(root, records.files_in(root, "."))


def record(status: str = "Accepted", title: str = "7. Use queues", date: str = "2024-03-15") -> str:
    return (
        f"# {title}\n\nDate: {date}\n\n## Status\n\n{status}\n\n## Context\n\nMail is slow.\n\n"
        "## Decision\n\nWe queue mail.\n\n## Consequences\n\nIt may be late.\n"
    )


BODY = "## Context\nMail is slow.\n## Decision\nWe queue mail.\n## Consequences\nIt may be late.\n"
UNDERLINED = (
    "Context\n-------\nMail is slow.\n\nDecision\n--------\nWe queue mail.\n\n"
    "Consequences\n------------\nIt may be late.\n"
)
LAYOUTS = {
    "adr-tools.md": record("Proposed"),
    "windows.md": "\ufeff" + record("Proposed").replace("\n", "\r\n"),
    "front-matter.md": f'---\nstatus: "proposed"\ndate: 2024-03-15\n---\n# Use queues\n{BODY}',
    "hugo.md": f"+++\ntitle = 'Use queues'\nstatus = 'draft'\ndate = 2024-03-15\n+++\n{BODY}",
    "list.md": f"# Use queues\n- Status: draft <!-- or\nrejected -->\n- Date: 2024-03-15\n{BODY}",
    "bold.md": f"# ADR-0007: Use queues\n**Status:** Pending\n**Date**: March 15th, 2024\n{BODY}",
    "prefixed.md": record("Proposed", "Shop — SHOP-ADR-0007 — Use queues"),
    "one-line.md": f"# [ADR 7] Use queues\n**Status:** Pending · **Date:** 15/03/2024\n{BODY}",
    "side.md": f"# Use queues\n|||\n|-|-|\n| Date | 15-March-2024\n| **Status** | Draft |\n{BODY}",
    "top.md": f"# Use queues\n| Status | Date |\n|--|--|\n| Draft | 2024/3/15 |\n{BODY}",
    "in-heading.md": f"# 007 - Use queues\n## Status: 🟡 Proposed\n## Date\n15.3.2024\n{BODY}",
    "setext.md": f"Use queues\n===\nDate: 2024-03-15\n\nStatus\n---\nOn hold\n\n{UNDERLINED}",
    "sphinx.rst": f"####\n7. Use queues\n####\n\n:Status: Draft\n:Date: 2024-03-15\n\n{UNDERLINED}",
    "ascii.adoc": record("Proposed").replace("#", "="),
    "20240315-labels.md": "# Use queues\n\n**Status:** Draft\n\n**Context:** Mail is slow.\n\n"
    "**Decision**\n\nWe queue mail.\n\n**Consequences:**\nIt may be late.\n",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_same_record(tmp_path: Path, name: str) -> None:
    [it], passed_over = read(tmp_path, {name: LAYOUTS[name]})
    assert (it.path, it.title, it.date, it.status) == (name, "Use queues", "2024-03-15", "proposed")
    assert (it.context, it.decision) == ("Mail is slow.", "We queue mail.")
    assert it.consequences == "It may be late."
    assert (it.rejected, it.superseded_by, passed_over) == ([], set(), {})


@pytest.mark.parametrize(
    ("written", "status"),
    [
        ("", "accepted"),
        ("Approved", "accepted"),
        ("Partly superseded", "accepted"),
        ("Proposed\n\nAccepted on 2024-04-01", "accepted"),
        ("Accepted, rejected options are below", "accepted"),
        ("Not yet accepted", "proposed"),
        ("Mulling it over", "proposed"),
        ("~~Accepted~~ Reverted", "retired"),
        ("Accepted\n\nDeprecated in 2025", "retired"),
        ("**REJECTED**", "retired"),
        ("Superseded by [gone](0099-gone.md)", "retired"),
    ],
)
def test_statuses(tmp_path: Path, written: str, status: str) -> None:
    assert read(tmp_path, {"0007-a.md": record(written)})[0][0].status == status


@pytest.mark.parametrize("title", ["2 regions, not 3", "3.5 inch disks", "ADRs live in git"])
def test_a_title_keeps_what_is_not_its_number(tmp_path: Path, title: str) -> None:
    assert read(tmp_path, {"0007-a.md": record(title=title)})[0][0].title == title


@pytest.mark.parametrize("date", ["01/02/2024", "2024-13-45", "May 2024", "YYYY-MM-DD"])
def test_a_date_is_not_guessed(tmp_path: Path, date: str) -> None:
    assert read(tmp_path, {"0007-a.md": record(date=date)})[0][0].date is None


@pytest.mark.parametrize(
    ("old", "new", "replaced"),
    [
        ("Superseded by [3. Move to Python 3](0002-new.md)", "Accepted", True),
        ("Superceded by ADR-002 on 2024-03-03", "Accepted", True),
        ("Superseded by\n[the new one](./0002-new.md#decision)", "Accepted", True),
        ("Superseded by [ADR 2][new]. See ADR-3", "Accepted", True),
        ("Superseded by :doc:`0002-new`", "Accepted", True),
        ("Superseded", "Accepted\n\nSupersedes [1. Old](0001-old.md)", True),
        ("Accepted", "Accepted (replaces 0001)", True),
        ("Accepted", "Proposed\n\nSupersedes ADR-1", False),
        ("Accepted", "Rejected\n\nSupersedes ADR-1", False),
        ("Partly superseded by ADR-2", "Accepted\n\nSupersedes ADR-1 in part", False),
        ("Accepted\n\nAmended by [2](0002-new.md)", "Accepted\n\nAmends [1](0001-old.md)", False),
    ],
)
def test_replacements(tmp_path: Path, old: str, new: str, replaced: bool) -> None:
    files = {"0001-old.md": record(old), "0002-new.md": record(new), "0003-other.md": record()}
    found, _ = read(tmp_path, {**files, "web/0002-elsewhere.md": record()})
    assert found[0].status == "accepted"
    successors = {"0002-new.md"} if replaced else set()
    assert [it.superseded_by for it in found] == [successors, set(), set(), set()]


def test_a_replacement_in_front_matter_or_links(tmp_path: Path) -> None:
    found, _ = read(
        tmp_path,
        {
            "1-a.md": f"---\nstatus: superseded\nsuperseded_by:\n  - 3-c.md\n---\n# A\n{BODY}",
            "2-b.md": f"# B\n{BODY}",
            "3-c.md": f"# C\n{BODY}\n## Links\n- Supersedes [B](2-b.md)\n",
        },
    )
    assert [it.superseded_by for it in found] == [{"3-c.md"}, {"3-c.md"}, set()]


OPTIONS = """# Pick a queue
## Considered Options
* [Redis](https://example.org) - fast
* Redis with streams
* A table
## Decision Outcome
Chosen option: "Redis with streams", because comes out best (see below).
### Consequences
* Good, because no mail is lost
## Pros and Cons of the Options
### Redis with streams
```
## Status
Rejected
```
* Good, because it acknowledges
### A table
* Good, because it is there
* Bad, because it must be polled.
"""


def test_the_decision_leads_and_the_other_options_say_why_not(tmp_path: Path) -> None:
    [found], _ = read(tmp_path, {"0001-a.md": OPTIONS})
    assert (found.status, found.decision) == (
        "accepted",
        "Redis with streams, because it acknowledges.",
    )
    assert found.rejected == [("Redis", "fast"), ("A table", "it must be polled")]
    assert found.consequences == "* Good, because no mail is lost"


@pytest.mark.parametrize(
    "alternatives",
    [
        "- **Threads**: lost in a crash",
        "1. Threads — lost in a crash",
        "### Option A: Threads\nlost in a crash\n### Option B: Queues (chosen)\ngood",
        "| Option | Why not |\n|---|---|\n| Threads | lost in a crash |",
    ],
)
def test_alternatives(tmp_path: Path, alternatives: str) -> None:
    [found], _ = read(tmp_path, {"1.md": f"{record()}## Alternatives considered\n{alternatives}"})
    assert found.rejected == [("Threads", "lost in a crash")]


def test_no_option_is_called_rejected_while_the_chosen_one_is_unknown(tmp_path: Path) -> None:
    [found], _ = read(tmp_path, {"1.md": f"{record()}## Options\n- Threads\n- A broker\n"})
    assert found.rejected == []


def test_what_is_no_record_is_named_unless_it_is_a_template_or_an_index(tmp_path: Path) -> None:
    silent = ["README.md", "index.md", "adr-template.md", "0000-template.md", "templates/a.md"]
    kept = ["0001-template-engine.md", "0002-with-pictures/README.md"]
    found, passed_over = read(
        tmp_path,
        {
            **dict.fromkeys(silent + kept, record()),
            "blank.md": record(title="{short title}"),
            "binary.md": b"\x89PNG\0",
            "huge.md": "x" * (records.MAX_RECORD_BYTES + 1),
            "long.md": "x\n" * 10_001,
            "notes.md": "# Notes\n\nLunch is at noon.",
        },
    )
    assert [it.path for it in found] == kept
    assert passed_over == {
        "binary.md": "It is not UTF-8 text",
        "huge.md": "The file is larger than the limit of 1 MiB",
        "long.md": "It has more than 10,000 lines",
        "notes.md": "It states no decision",
    }


@pytest.mark.needs("links", "fifos")
def test_nothing_is_read_through_a_link_that_leaves_the_work_tree(tmp_path: Path) -> None:
    write(tmp_path, {"out/1.md": record(), "repo/adr/1.md": record(), "repo/.adr-dir": "../out"})
    root = tmp_path / "repo"
    (root / "adr/2.md").symlink_to(tmp_path / "out/1.md")
    (root / "adr/3.md").symlink_to("gone")
    os.mkfifo(root / "adr/4.md")
    (root / "adr/more").symlink_to(tmp_path / "out")
    (root / "decisions").symlink_to(tmp_path / "out")
    assert records.find_folders(root) == ["adr"]
    found, passed_over = records.read(root, records.files_in(root, "adr"))
    assert [it.path for it in found] == ["adr/1.md"]
    assert passed_over == {
        "adr/2.md": "It lies outside the work tree",
        "adr/3.md": "No such file or directory",
        "adr/4.md": "It is not a regular file",
    }
    with pytest.raises(InvalidInputError, match="outside the work tree"):
        records.files_in(root, "decisions")


def test_folders_are_found_by_their_names_and_by_the_tools_settings(tmp_path: Path) -> None:
    folders = ["docs/ADR", "docs/architecture/decisions", "notes/why", "web/choices"]
    write(tmp_path, {f"{it}/1.md": record() for it in [*folders, "docs/ADR/sub", "src/adr"]})
    write(tmp_path, {".adr-dir": "notes/why\r\n", ".log4brains.yml": "  adrFolder: ./web/choices"})
    assert records.find_folders(tmp_path) == folders


def test_a_bad_folder_is_refused_with_the_cause(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    write(tmp_path, {f"adr/{number}.md": "" for number in range(3)})
    monkeypatch.setattr(records, "MAX_ENTRIES", 2)
    for folder, cause in {"adr": "more than 2 files", "gone": "gone", "..": "outside"}.items():
        with pytest.raises(InvalidInputError, match=cause):
            records.files_in(tmp_path, folder)


def test_an_asciidoc_record_in_a_numbered_folder_has_no_author_for_a_decision(tmp_path):
    text = "= Job queue\nA B <a@example.invalid>\nv1.0, 2024-03-15\n:status: accepted\n\nUse one.\n"
    (found,), _ = read(tmp_path, {"7/index.adoc": text})
    assert (found.title, found.decision) == ("Job queue", "Use one.")


def test_one_that_a_draft_supersedes_no_longer_stands(tmp_path):
    files = {"0007-a.md": record("Superseded by ADR 8"), "0008-b.md": record("Draft", "8. Other")}
    assert [it.status for it in read(tmp_path, files)[0]] == ["retired", "proposed"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("# 7. キュー\n\nステータス: 廃止\n\n2024-03-15\n", "ステータス"),
        ("# 7. Queue\n\nステータス: 廃止\n\n## Decision\n\nUse one.\n", "ステータス"),
        ("# 7. Queue\n\n## Status\n\nAccepted\n\n## Entscheidung\n\nNur eine.\n", "Entscheidung"),
    ],
)
def test_one_that_is_not_understood_is_named(tmp_path, text, named):
    found, passed_over = read(tmp_path, {"0007-queue.md": text})
    assert found == []
    assert named in "".join(passed_over.values())
