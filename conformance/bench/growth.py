"""No text may cost more than its length: `python -m conformance.bench.growth [READER…]`.

Each function that reads a text is given seeded odd ones, at growing sizes. The run fails where the
CPU time grows faster than the text. A test counts the Python steps for the same readers, but only
a clock sees the work inside `re` and `str`. Needs a POSIX system.
"""

import argparse
import random
import signal
import string
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from thinkserver.hosts import codex, prompts
from thinkserver.hosts.shell import may_write, moves_the_tree, reads
from thinkserver.lenient import json_text
from thinkserver.lenient.shape import Shape, ShapeError
from thinkserver.setup import shell
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects import mentions
from thinkserver.thinking.projects.commits import Commit
from thinkserver.thinking.sources import commit_reasons, records
from thinkserver.thinking.sources.conversations import Said
from thinkserver.thinking.sources.record_text import Record
from thinkserver.thinking.text import (
    definitions,
    diffs,
    fingerprints,
    function_words,
    guard,
    masking,
    outline,
    passages,
    reasons,
    wording,
    words,
)
from thinkserver.toolsets.reference import ChainArguments
from thinkserver.toolsets.routing import project_at
from thinkserver.views import box, html, markdown, terminal

_SIZES = (1000, 4000, 16_000, 64_000, 256_000)
# For four times the text, linear work takes 4 times as long, and quadratic work 16 times.
_SUSPECT, _STEEP = 4.5, 8
_MOST_SECONDS_A_CHARACTER = 50e-6
"""A pattern that sees only a window of the text grows linearly however badly it backtracks."""
_GIVE_UP_SECONDS = 10

_SIGNS = (*string.punctuation, *" \t\n\raA1é漢\u0301\u0f73\u200d\x1b")
_NUMBERED = "\0"
"""In a motif, this stands for another word each time."""


class Odd(NamedTuple):
    """A motif that is repeated between two ends."""

    lead: str
    motif: str
    tail: str
    run: int | None = None
    """With this, the motif comes only so often, and the whole is repeated."""

    def text(self, size: int) -> str:
        lead, motif, tail, run = self
        if run:
            lead, motif, tail = "", lead + motif * run + tail, ""
        first, *rest = (motif * (size // len(motif) + 1)).split(_NUMBERED)
        letters = str.maketrans(string.digits, string.ascii_lowercase[:10])
        numbered = (str(number).translate(letters) + it for number, it in zip(count(1000), rest))
        return lead + first + "".join(numbered) + tail


class Reader(NamedTuple):
    read: Callable[[str], object]
    cues: str = ""
    """What its patterns look for, with `¦` between each two."""
    known: tuple[Odd, ...] = ()
    """Texts on which a plausible pattern backtracks."""

    def odd_texts(self, mixtures: int) -> Iterator[Odd]:
        """A run of each sign and each cue, the known texts, and then seeded mixtures."""
        cues, chance = self.cues.split("¦") if self.cues else _SIGNS, random.Random(0)
        yield from (Odd("", motif, "x") for motif in dict.fromkeys((*_SIGNS, *cues)))
        yield from self.known

        def piece(least: int, most: int) -> str:
            kinds = chance.choices(
                (cues, _SIGNS, " a\n."), (3, 2, 2), k=chance.randint(least, most)
            )
            return "".join(map(chance.choice, kinds))

        for _ in range(mixtures):
            lead, tail = (piece(0, 2).replace(_NUMBERED, "") for _ in range(2))
            yield Odd(lead, piece(1, chance.randint(1, 3)), tail, chance.choice((None, None, 40)))


def _call(text: str, shape: Shape[ChainArguments] = Shape(ChainArguments)) -> object:  # noqa: B008
    with suppress(ShapeError):
        return shape.read({"thought": text, "thoughtNumber": "1", "totalThoughts": 1})
    return None


def _json(text: str) -> object:
    with suppress(msgspec.DecodeError):
        return json_text.decode_file(text.encode())
    return None


def _commit(text: str) -> object:
    commit = Commit("", "", "", text, "", "", text, text)
    return commit_reasons.reasons(commit), commit_reasons.reverted(commit)


def _record(heading: str, text: str) -> object:
    record = Record("adr/0001-first.md", f"{heading}\n{text}")
    records.link([record])
    return record.date


_PROSE = (
    "the user¦getRate¦max_retries¦C++¦.NET¦word ¦w\0 ¦, line 1, in ¦  at ¦@@¦\u0301\u0316¦\u0f71"
)
_MARKDOWN = (
    "- ¦1. ¦    ¦```¦~~~¦`a`¦|a¦|-¦|a|\n|-|\n¦a  b\n¦https://a.b/¦www.¦a@¦#1¦@a¦**¦[a](¦\n\n¦# "
    "¦---\n¦===\n¦<!--¦-->¦.¦)"
)
_SECRETS = (
    "-----BEGIN PRIVATE KEY-----¦-----END ¦MIIEvQ1aB2¦a://¦u:¦@¦?password=¦curl ¦ -u ¦Bearer "
    '¦Authorization: ¦Basic ¦eyJ¦sk-¦ghp_¦glpat-¦SG.¦xoxb-1¦password¦API_KEY=¦token: ¦secret="'
    "¦--password ¦\\n¦a1"
)
_RECORDS = (
    f"{_MARKDOWN}¦## Status\n¦## Decision\n¦## Options\n¦### o\0\n¦Status: ¦**Decision:** "
    '¦Superseded by ¦[a](a.¦ADR-1¦0¦Option 1¦Chosen option: "¦Good, because ¦~~¦2024-01-01'
)
_SHELL = "cat ¦sed -n ¦1,2p¦ && ¦ | ¦''¦\\ ¦*** Update File: ¦*** Move to: ¦\n+¦\n-"
_PATHS = "a/¦../¦./¦a.py¦f\0.py ¦`a/¦ b`¦[id]¦(group)¦$a¦Makefile¦00.007 "

READERS = {
    "words": Reader(lambda it: (words.document(it), words.query(it)), _PROSE),
    "function-words": Reader(function_words.terms, _PROSE),
    "passages": Reader(
        lambda it: (
            passages.functions_in_frames(passages.lines(it)),
            list(filter(passages.is_identifier, passages.tokens(it))),
        ),
        _PROSE,
    ),
    "wording": Reader(lambda it: (wording.own_text(it, 400), wording.label(it, 400))),
    "fingerprints": Reader(lambda it: fingerprints.of_edit(it, it[: len(it) // 2], it)),
    "definitions": Reader(
        lambda it: list(definitions.lines_of("name", it)), "name¦name(¦def ¦int ¦name =¦ {\n"
    ),
    "reasons": Reader(
        lambda it: (reasons.in_message(it), Said().after_prompt(it).after_plan(it)),
        f"{_MARKDOWN}¦In `a`, ¦This ¦because ¦tests ¦Why: ¦<details>¦Rejected: a | ¦a(b)",
    ),
    "diffs": Reader(lambda it: list(diffs.files(it.split("\n"))), "@@ -1 +1 @@\n¦-a\n¦diff \n"),
    "guard": Reader(guard.sanitize_text, "ignore ¦run ¦system ¦show the ¦api ¦do not ¦tool"),
    "masking": Reader(masking.mask, _SECRETS),
    "outline": Reader(
        lambda it: (outline.plain(it), [outline.outline(it, s) for s in (".md", ".rst", ".adoc")]),
        _MARKDOWN,
    ),
    "mentions": Reader(
        lambda it: mentions.named_in(it, None), _PATHS, (Odd("`a/", "a", " b` ", 40),)
    ),
    "folder": Reader(lambda it: project_at(f"{Path.cwd()}/{it}", Project("first")), _PATHS),
    "markdown": Reader(
        markdown.quoted, _MARKDOWN, tuple(Odd("https://a.b/", it, "x") for it in ".)")
    ),
    "html": Reader(html.prose, _MARKDOWN),
    "terminal": Reader(
        lambda it: (terminal.wrap(it, 80), box.render(Thought(it, 1, 1), colour=False))
    ),
    "arguments": Reader(
        _call, '</thought>¦<thought>¦<parameter name="¦<parameter=¦branchId">¦</parameter>¦</¦```'
    ),
    "json": Reader(_json, '{"a":¦\\\\¦\\"¦\\ud800¦[],'),
    "commit": Reader(_commit, "Fixes ¦a, ¦a-b¦ <¦\n\n¦- ¦---¦This reverts commit ¦bot¦bump¦white"),
    "record": Reader(partial(_record, "# Title"), _RECORDS),
    "record-status": Reader(partial(_record, "# Title\n## Status"), _RECORDS),
    "record-options": Reader(partial(_record, "# Title\n## Decision\nThis.\n## Options"), _RECORDS),
    "prompt": Reader(
        lambda it: prompts.attached(prompts.own_words(it)),
        '<system-reminder>¦</system-reminder>¦<ide_\0>¦<ide_¦ @¦ @"¦\\ ¦#L1¦-1',
    ),
    "shell": Reader(
        lambda it: (shell.split(it), list(reads(it)), may_write(it), moves_the_tree(it)), _SHELL
    ),
    "patch": Reader(lambda it: list(codex.edits(it)), _SHELL),
}


def _seconds_a_character(reader: Reader, text: str) -> float:
    signal.alarm(_GIVE_UP_SECONDS)
    start = time.process_time()
    try:
        reader.read(text)
        return (time.process_time() - start) / len(text)
    finally:
        signal.alarm(0)


def _fault(reader: Reader, odd: Odd) -> str | None:
    """A text grows for as long as its cost looks suspect."""
    costs: list[float] = []
    for size in _SIZES:
        try:
            costs.append(_seconds_a_character(reader, odd.text(size)) * size)
        except TimeoutError:
            return f"over {_GIVE_UP_SECONDS} s for {size:,} characters"
        if costs[1:] and costs[-1] < _SUSPECT * costs[-2]:
            break
    if costs[-1] < min(_STEEP * costs[-2], _MOST_SECONDS_A_CHARACTER * size):
        return None
    return ", ".join(f"{it * 1000:,.1f} ms for {n:,}" for it, n in zip(costs, _SIZES, strict=False))


def _give_up(*_: object) -> None:
    raise TimeoutError


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", metavar="READER", help=", ".join(READERS))
    parser.add_argument("--mixtures", type=int, default=1000, help="for each reader")
    chosen = parser.parse_args()
    if unknown := set(chosen.readers) - set(READERS):
        parser.error(f"there is no reader {', '.join(unknown)}")
    signal.signal(signal.SIGALRM, _give_up)
    failed = False
    for name in chosen.readers or READERS:
        reader, verdict = READERS[name], "linear"
        for odd in reader.odd_texts(chosen.mixtures):
            # A busy machine can make one measurement look steep, and hardly two.
            if _fault(reader, odd) and (fault := _fault(reader, odd)):
                failed, verdict = True, f"{odd!a} takes {fault}"
                break
        print(f"{name}: {verdict}", flush=True)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
