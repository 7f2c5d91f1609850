"""Play real conversations through the hooks, and count what the agent is told.

No model takes part. A **revisit** is a conversation changing at least two lines that one earlier
conversation wrote. It counts as told once the agent has been given a session that appeared during
that earlier conversation, or one of its commits. The start list counts only among the characters.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean, quantiles
from typing import NamedTuple, TextIO

from conformance.bench.conversations import Conversation, conversations
from conformance.bench.stand_in import User, Window, lines_of, notes_in
from conformance.client import THINKSERVER


class Played(NamedTuple):
    left_a_decision: bool | None
    """None if it wrote nothing."""
    revisits: list[tuple[bool, bool]]
    """Whether each was told before the change, and by the end."""
    notes: list[tuple[str, bool]]
    """Each one's occasion, and whether the conversation changed lines of its origin's."""
    characters: int


class Replay:
    def __init__(self, user: User, log: TextIO) -> None:
        self._user, self._log = user, log
        self._origins: dict[str, set[int]] = {}
        """The conversations that each session came from, by its id."""
        self._authors: dict[tuple[str, str], int] = {}

    def go_to(self, commit: str) -> None:
        self._user.run("git", "checkout", "--force", "-B", "work", commit)
        self._user.run("git", "clean", "--force", "-d")

    def play(self, number: int, conversation: Conversation) -> Played:
        self.go_to(conversation.base)
        edits = [it for it in conversation.events if it["kind"] == "edit"]
        for edit in reversed([it for it in edits if it["before"] is not None]):
            self._user.write(edit["path"], edit["before"])
        window = Window(self._user, conversation.id)
        characters = len(window.fire("SessionStart", "startup", source="startup"))
        told, changed, own = set[int](), Counter[int](), dict[tuple[str, str], int]()
        early, given = dict[int, bool](), []
        for event in conversation.events:
            characters += len(context := window.play(event))
            if event["kind"] == "edit":
                path, new = event["path"], lines_of(event["new"])
                old = lines_of(event["before"] if event["old"] is None else event["old"]) - new
                for place in {(path, line) for line in old} & self._authors.keys() - own.keys():
                    changed[earlier := self._authors[place]] += 1
                    early.setdefault(earlier, earlier in told)
                own |= {(path, line): number for line in new - lines_of(event["before"])}
            for line in notes_in(context) if event["kind"] != "compacted" else ():
                name = line.split(" · ")[0]
                origins = self._origins.get(name) or self._origins.get(name[:7], set())
                given.append((event["kind"], origins))
                told |= origins
                occasion = {key: str(it)[:300] for key, it in event.items() if key != "before"}
                print(json.dumps({"in": number, "on": occasion, "line": line}), file=self._log)
        window.close()
        listed = json.loads(self._user.run(THINKSERVER, "sessions", "--json"))
        new_sessions = [it["id"] for it in listed if it["id"] not in self._origins]
        for name in new_sessions + [commit[:7] for commit in conversation.commits]:
            self._origins.setdefault(name, set()).add(number)
        self._authors |= own
        revisits = [(early[it], it in told) for it, count in changed.items() if count >= 2]
        notes = [(kind, not origins.isdisjoint(changed)) for kind, origins in given]
        return Played(bool(new_sessions) if own else None, revisits, notes, characters)


def figures(played: list[Played]) -> dict[str, object]:
    counts = [len(each.notes) for each in played]
    revisits = [it for each in played for it in each.revisits]
    notes = [it for each in played for it in each.notes]
    shares = {
        "left a decision": mean(
            it.left_a_decision for it in played if it.left_a_decision is not None
        ),
        "told before the change": mean(it[0] for it in revisits),
        "told by the end": mean(it[1] for it in revisits),
        "notes": mean(counts),
        "notes, p90": quantiles(counts, n=10)[-1],
        "notes on lines that it changed": mean(it[1] for it in notes),
        "characters": mean(it.characters for it in played),
    }
    by_occasion = {
        kind: f"{notes.count((kind, True))} of {count}"
        for kind, count in Counter(it[0] for it in notes).items()
    }
    sizes = {"conversations": len(played), "revisits": len(revisits)}
    return {
        **sizes,
        **{name: round(it, 2) for name, it in shares.items()},
        "by occasion": by_occasion,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--commits", action="store_true", help="follow its commits too")
    parser.add_argument("--older", action="store_true", help="play only the half that is tuned on")
    parser.add_argument("--notes", type=Path, default=Path(os.devnull), help="write what was told")
    arguments = parser.parse_args()
    found = conversations(arguments.clone)
    half = len(found) // 2
    with tempfile.TemporaryDirectory() as home, arguments.notes.open("w") as log:
        replay = Replay(user := User(Path(home), arguments.clone), log)
        if arguments.commits:
            replay.go_to(found[0].base)
            user.run(THINKSERVER, "import", "--from", "git")
        played = [
            replay.play(*each) for each in enumerate(found[:half] if arguments.older else found)
        ]
    parts = {"older": played[:half], "newer": played[half:], "all": played}
    for name in ["older"] if arguments.older else parts:
        print(name, json.dumps(figures(parts[name])))


if __name__ == "__main__":
    main()
