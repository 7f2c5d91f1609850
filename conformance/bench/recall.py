"""Whether a follow-up is given its decision: `python -m conformance.bench.recall CLONE`.

Each follow-up of `follow_ups` is played through the server's hook tool as a Claude Code
conversation, once with each of its two prompts: the prompt, reads of the files that it will edit
and of five others, and its edits. The next group's follow-ups are the unrelated conversations.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from conformance.bench import as_commits, follow_ups
from conformance.bench.follow_ups import Decision, FollowUp, Group
from conformance.bench.measuring import git_repository, print_table
from conformance.client import THINKSERVER, Client, result_of, tool_request
from thinkserver.app import journal_for
from thinkserver.hosts.names import HOOK_TOOL
from thinkserver.thinking.model.session import About, Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects.locating import project_around
from thinkserver.thinking.text import fingerprints
from thinkserver.toolsets.options import Options

_OTHER_FILES = 5
_MOMENTS = ("with the prompt", "before the first edit", "by the end of the edits")
_LEAST_GIVEN = {100: (0.20, 0.58, 0.78), 1000: (0.10, 0.45, 0.70)}
_MOST_FALSE_ALARMS, _MOST_DECISIONS = 0.05, 1.5

_Store = Callable[[list[Decision], Path, Path], dict[str, str]]
"""Puts decisions in a project and its storage folder. Returns their ids by their names."""


class Played(NamedTuple):
    about: str | None
    """None if its decision is not stored."""
    given: list[set[str]]
    """All the decisions given so far, at each of `_MOMENTS`."""


def _store(decisions: list[Decision], project: Path, storage: Path) -> dict[str, str]:
    """Each file holds the lines of all the decisions that wrote in it."""
    texts = defaultdict[str, str](lambda: follow_ups.PADDING)
    for decision in decisions:
        for path in decision.files:
            texts[path] += decision.wrote.get(path, "")
    for path, text in texts.items():
        with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):  # it was both once
            (project / path).parent.mkdir(parents=True, exist_ok=True)
            (project / path).write_text(text, "utf-8")
    with closing(
        journal_for(
            Options(toolsets=("core",), project=project_around(project), storage_dir=storage)
        )
    ) as journal:
        for decision in decisions:
            count = len(decision.thoughts)
            thoughts = [
                Thought(text, number, count) for number, text in enumerate(decision.thoughts, 1)
            ]
            lines = {path: fingerprints.to_keep(text) for path, text in decision.wrote.items()}
            about, files = About(decision.title), tuple(decision.files)
            journal.load(decision.name, Contents(thoughts, about, files, lines=lines))
        journal.search("an index", 1)
    return {decision.name: decision.name for decision in decisions}


def _converse(
    client: Client, project: Path, prompt: str, reads: list[str], case: FollowUp
) -> list[set[str]]:
    common, given = {"session_id": uuid.uuid4().hex, "cwd": str(project)}, set[str]()

    def hook(name: str, **fields: object) -> None:
        event = {"hook_event_name": name, **common, **fields}
        client.send(tool_request(HOOK_TOOL, {"host": "claude-code", "event": event}))
        for part in result_of(client.readline())["content"]:
            context = json.loads(part["text"])["hookSpecificOutput"]["additionalContext"]
            given.update(line.partition(" ")[0] for line in context.splitlines()[1:])

    def use(tool: str, path: str, **sent: str) -> None:
        hook("PostToolUse", tool_name=tool, tool_input={"file_path": str(project / path), **sent})

    hook("UserPromptSubmit", prompt=prompt)
    so_far = [set(given)]
    for path in reads:
        use("Read", path)
    so_far.append(set(given))
    for edit in case.edits:
        use("Edit", edit.file, old_string=edit.old, new_string=edit.new)
    return [*so_far, given]


def _reads(case: FollowUp, files: list[str], dice: random.Random) -> list[str]:
    """The others are drawn from the decisions' files, so that each could bring a wrong one."""
    reads = dict.fromkeys(edit.file for edit in case.edits)
    wanted = len(reads) + _OTHER_FILES
    while len(reads) < wanted:
        reads[dice.choice(files)] = None
    return dice.sample(list(reads), wanted)


def play(group: Group, unrelated: Group, store: _Store) -> Iterator[Played]:
    files, dice = [path for it in group.decisions for path in it.files], random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        project, storage = (
            git_repository(Path(scratch, "project").resolve()),
            Path(scratch, "store"),
        )
        ids = store(group.decisions, project, storage)
        cases = [(it, ids[it.about]) for it in group.follow_ups]
        with Client([THINKSERVER, "--storage-dir", str(storage)], folder=project) as client:
            for case, about in [*cases, *((it, None) for it in unrelated.follow_ups)]:
                reads = _reads(case, files, dice)
                for prompt in (case.short, case.long):
                    yield Played(about, _converse(client, project, prompt, reads, case))


def _rows(stored: int, played: list[Played]) -> Iterator[tuple[str, str, str, bool]]:
    """What was measured, its figure, what is wanted, and whether that is met."""
    own, unrelated = [it for it in played if it.about], [it for it in played if not it.about]
    for at, (moment, least) in enumerate(zip(_MOMENTS, _LEAST_GIVEN[stored], strict=True)):
        share = mean(it.about in it.given[at] for it in own)
        yield f"The right one, {moment}", f"{share:.1%}", f"{least:.0%}", share >= least
    share, most = mean(bool(it.given[0]) for it in unrelated), _MOST_FALSE_ALARMS
    yield "Unrelated prompts that get one", f"{share:.1%}", f"at most {most:.0%}", share <= most
    for kind, them in (("a related", own), ("an unrelated", unrelated)):
        count, most = mean(len(it.given[-1]) for it in them), _MOST_DECISIONS
        yield f"Given in {kind} conversation", f"{count:.2f}", f"at most {most}", count <= most


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--since", default=follow_ups.SINCE, help="default: %(default)s")
    parser.add_argument("--groups", type=int, nargs="+", help="counted from 0; default: all")
    parser.add_argument("--stored", type=int, nargs="+", choices=_LEAST_GIVEN, default=_LEAST_GIVEN)
    parser.add_argument("--as-commits", action="store_true", help="and not as recorded sessions")
    arguments, rows = parser.parse_args(), []
    store = as_commits.store if arguments.as_commits else _store
    for stored in arguments.stored:
        print(f"Reading the history for {stored} decisions", file=sys.stderr)
        try:
            groups = list(follow_ups.groups(arguments.clone, arguments.since, stored))
        except (ValueError, subprocess.CalledProcessError) as error:
            parser.error(str(error))
        chosen, played = arguments.groups or range(len(groups)), list[Played]()
        if len(groups) < 2:
            parser.error("the clone has too few follow-ups for two groups: try an earlier --since")
        if not set(chosen) <= set(range(len(groups))):
            parser.error(f"the clone has only the groups 0 to {len(groups) - 1}")
        for number in chosen:
            unrelated = groups[(number + 1) % len(groups)]
            for count, it in enumerate(play(groups[number], unrelated, store), 1):
                played.append(it)
                if count % 100 == 0:
                    print(f"  group {number}: {count} conversations", file=sys.stderr)
        rows += [(str(stored), *row) for row in _rows(stored, played)]
    header = ["Decisions", "", "Measured", "Wanted", ""]
    print_table(header, [[*row[:-1], "met" if row[-1] else "MISSED"] for row in rows])
    return 0 if all(row[-1] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
