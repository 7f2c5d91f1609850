"""Does the line that an agent is told carry the reason?

A case is a real commit, or a stretch of a real conversation that ended in edits. Its `reasons` are
the sentences that say why, each as an event, a start and an end. They are model-labelled, and many
cases have none. Those that are `held_out` were labelled after the chooser was tuned.
Each case gets a new store, and then another conversation changes its lines. The
line carries a reason if it shares a run of eight words with one, or all of a shorter one.
"""

import argparse
import json
import os
import re
import tempfile
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path

from conformance.bench.conversations import Conversation, Json, conversations, git
from conformance.bench.stand_in import User, Window, lines_of, notes_in
from conformance.client import THINKSERVER

_CASES = Path(__file__).with_name("reasons.jsonl")
_CODE = "".join(f"threshold_number_{n} = measured_value({n})\n" for n in range(6))


def carries(line: str, sentence: str) -> bool:
    said, wanted = (re.findall(r"[^\W_]+", text.lower()) for text in (line, sentence))
    run = SequenceMatcher(None, said, wanted, autojunk=False).find_longest_match().size
    return run >= min(8, len(wanted))


def _committed(user: User, message: str) -> tuple[str, set[str]]:
    user.write("limits.py", _CODE)
    user.commit(message)
    user.run(THINKSERVER, "import", "--from", "git")
    return "limits.py", lines_of(_CODE)


def _played(user: User, events: list[Json]) -> tuple[str, set[str]]:
    """The file in which most of its lines are left, and those lines."""
    window, wrote = Window(user, "first"), defaultdict[str, set[str]](set)
    for event in events:
        window.play(event)
        if event["kind"] == "edit":
            wrote[event["path"]] |= lines_of(event["new"]) - lines_of(event["before"])
    window.close()
    left = {
        it: lines & lines_of((user.folder / it).read_text("utf-8")) for it, lines in wrote.items()
    }
    return max(left.items(), key=lambda it: len(it[1]))


def _told(user: User, path: str, lines: set[str]) -> str:
    rows = (before := (user.folder / path).read_text("utf-8")).split("\n")
    own = [number for number, row in enumerate(rows) if lines_of(row) & lines] or [0]
    old, window = "\n".join(rows[own[0] : own[-1] + 1][:40]), Window(user, "next")
    context = window.play({"kind": "edit", "path": path, "old": old, "new": "", "before": before})
    window.close()
    return next(iter(notes_in(context)), "")


def _tried(case: Json, clone: Path, found: dict[str, Conversation]) -> tuple[str, list[str]]:
    """The line that is told, and the labelled reasons."""
    with tempfile.TemporaryDirectory() as home:
        (user := User(Path(home))).commit("Begin")
        if commit := case.get("commit"):
            texts = [git(clone, "log", "-1", "--format=%B", commit)]
            written = _committed(user, texts[0])
        else:
            events, (first, last) = found[case["conversation"]].events, case["events"]
            texts = [event.get("text", "") for event in events]
            written = _played(user, events[first : last + 1])
        return _told(user, *written), [texts[at][start:end] for at, start, end in case["reasons"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="of entireio/cli")
    parser.add_argument("--notes", type=Path, default=Path(os.devnull), help="write what was told")
    arguments, results = parser.parse_args(), defaultdict[str, list[bool]](list)
    found = {conversation.id: conversation for conversation in conversations(arguments.clone)}
    with arguments.notes.open("w") as log:
        for case in map(json.loads, _CASES.read_text().splitlines()):
            if case["reasons"]:
                line, reasons = _tried(case, arguments.clone, found)
                kind = "commits" if "commit" in case else "conversations"
                group = f"{kind}, held out" if case.get("held_out") else kind
                results[group].append(carried := any(carries(line, it) for it in reasons))
                told = {"group": group, "carried": carried, "line": line, "reasons": reasons}
                print(json.dumps(told), file=log)
    for group, each in sorted(results.items()):
        print(f"{group}: {sum(each)} of {len(each)} ({sum(each) / len(each):.0%})")


if __name__ == "__main__":
    main()
