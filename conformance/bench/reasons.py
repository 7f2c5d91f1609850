"""Does the line that an agent is told carry the reason?

A case is a real commit, or a stretch of a real conversation that ended in edits. Its `reasons` are
the sentences that say why, each as an event, a start and an end. They are model-labelled, and many
cases have none. Each case gets a new store, and then another conversation changes its lines. The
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
from statistics import median

from conformance.bench.conversations import Json, conversations, git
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="of entireio/cli")
    parser.add_argument("--notes", type=Path, default=Path(os.devnull), help="write what was told")
    arguments = parser.parse_args()
    found, cases = (
        conversations(arguments.clone),
        list(map(json.loads, _CASES.read_text().splitlines())),
    )
    places = {conversation.id: at for at, conversation in enumerate(found)}
    times = {
        it["commit"]: int(git(arguments.clone, "log", "-1", "--format=%at", it["commit"]))
        for it in cases
        if "commit" in it
    }
    results = defaultdict[str, list[bool]](list)
    with arguments.notes.open("w") as log:
        for case in (it for it in cases if it["reasons"]):
            with tempfile.TemporaryDirectory() as home:
                (user := User(Path(home))).commit("Begin")
                if commit := case.get("commit"):
                    texts = [git(arguments.clone, "log", "-1", "--format=%B", commit)]
                    is_older, written = (
                        times[commit] < median(times.values()),
                        _committed(user, texts[0]),
                    )
                else:
                    events, (first, last) = (
                        found[at := places[case["conversation"]]].events,
                        case["events"],
                    )
                    texts = [event.get("text", "") for event in events]
                    is_older, written = (
                        at < len(found) // 2,
                        _played(user, events[first : last + 1]),
                    )
                line = _told(user, *written)
            reasons = [texts[event][start:end] for event, start, end in case["reasons"]]
            group = (
                f"{'commits' if commit else 'conversations'}, {'older' if is_older else 'newer'}"
            )
            results[group].append(is_carried := any(carries(line, it) for it in reasons))
            print(
                json.dumps(
                    {"group": group, "carried": is_carried, "line": line, "reasons": reasons}
                ),
                file=log,
            )
    for group, carried in sorted(results.items()):
        print(f"{group}: {sum(carried)} of {len(carried)} ({sum(carried) / len(carried):.0%})")


if __name__ == "__main__":
    main()
