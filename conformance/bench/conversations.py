"""Real people's conversations with a coding agent, from a repository that publishes them.

Some projects keep their Claude Code transcripts on the branch `entire/checkpoints/v1`, and name
them in a commit's `Entire-Checkpoint` trailer. entireio/cli (MIT) has about 270. None of their text
is in this repository.

An event's `kind` is one of these. Paths start at the repository's root.

    prompt    text                  edit      path, old, new, before (None for a new file)
    read      path, offset, limit   shell     command, output, failed
    plan      text (approved)       declined  tool, input, text (what the person said instead)
    choice    questions, answers    answer    text (a turn's last words)
    compacted
"""

import json
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

_BRANCH = "entire/checkpoints/v1"
_NOT_THE_PERSON = ("<command-", "<local-command", "<bash-", "[Request interrupted")
_DECLINED = "the user said:\n"


class Conversation(NamedTuple):
    id: str
    base: str
    """The commit that it began from, as near as can be told."""
    commits: list[str]
    events: list[Json]


def git(clone: Path, *arguments: str) -> str:
    environment = os.environ | {"GIT_NO_LAZY_FETCH": "1"}
    done = subprocess.run(["git", "-C", clone, *arguments], capture_output=True, env=environment)
    return done.stdout.decode(errors="replace")


def conversations(clone: Path) -> list[Conversation]:
    """Oldest first."""
    naming = defaultdict(list)
    trailers = "--format=%H %at %(trailers:key=Entire-Checkpoint,valueonly,separator=%x20)"
    for line in git(clone, "log", "--all", "--no-merges", trailers).splitlines():
        commit, time, *checkpoints = line.split()
        for checkpoint in checkpoints:
            naming[checkpoint].append((int(time), commit))
    begun = []
    for name, (blob, own_checkpoints) in _transcripts(clone).items():
        rows = list(_rows(git(clone, "cat-file", "blob", blob)))
        if folders := [row["cwd"] for row in rows if row.get("cwd")]:
            commits = [
                it for _, it in sorted(it for each in own_checkpoints for it in naming[each])
            ]
            begun.append((rows[0]["timestamp"], len(rows), name, rows, folders[0], commits))
    found, seen = [], set[str]()
    for started, _, name, rows, root, commits in sorted(begun, key=lambda it: it[:3]):
        own = [row for row in rows if row.get("uuid") not in seen]  # a fork repeats its parent
        seen |= {row["uuid"] for row in rows if row.get("uuid")}
        start = [f"{commits[0]}^"] if commits else ["--first-parent", f"--before={started}", "HEAD"]
        base, events = git(clone, "rev-list", "-1", *start).strip(), list(_events(own, root))
        if base and events:
            found.append(Conversation(name, base, commits, events))
    return found


def _transcripts(clone: Path) -> dict[str, tuple[str, set[str]]]:
    """Each conversation's longest, and the checkpoints that have any."""
    longest, checkpoints = dict[str, tuple[int, str]](), defaultdict(set)
    for row in git(clone, "ls-tree", "-r", _BRANCH).splitlines():
        if row.endswith("full.jsonl"):
            blob, path = row.split()[2:]
            text = git(clone, "cat-file", "blob", blob)
            if ids := re.findall(r'"sessionId": ?"([0-9a-f-]{36})"', text[-200_000:]):
                checkpoints[ids[-1]].add("".join(path.split("/")[:2]))
                longest[ids[-1]] = max(longest.get(ids[-1], (0, "")), (len(text), blob))
    return {name: (blob, checkpoints[name]) for name, (_, blob) in longest.items()}


def _rows(transcript: str) -> Iterator[Json]:
    for line in transcript.split("\n"):
        with suppress(ValueError):
            row = json.loads(line)
            if isinstance(row, dict) and row.get("timestamp") and not row.get("isSidechain"):
                yield row


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    blocks = (it for it in content or () if isinstance(it, dict) and it.get("type") == "text")
    return "\n".join(block.get("text", "") for block in blocks)


def _events(rows: list[Json], root: str) -> Iterator[Json]:
    calls, last_words = dict[str, Json](), ""
    for row in rows:
        content = (
            message.get("content") if isinstance(message := row.get("message"), dict) else None
        )
        blocks = [it for it in content if isinstance(it, dict)] if isinstance(content, list) else []
        if row.get("subtype") == "compact_boundary":
            yield {"kind": "compacted"}
        elif row.get("type") == "assistant":
            called = {it["id"]: it for it in blocks if it.get("type") == "tool_use"}
            calls |= called
            last_words = "" if called else _text(content) or last_words
        elif results := [it for it in blocks if it.get("tool_use_id") in calls]:
            details = row["toolUseResult"] if isinstance(row.get("toolUseResult"), dict) else {}
            used = (_used(calls[it["tool_use_id"]], it, details, root) for it in results)
            yield from filter(None, used)
        elif row.get("type") != "user" or row.get("isMeta") or row.get("isCompactSummary"):
            continue
        elif (text := _text(content)) and not text.startswith(_NOT_THE_PERSON):
            if last_words:
                yield {"kind": "answer", "text": last_words}
            yield {"kind": "prompt", "text": text}
            last_words = ""
    if last_words:
        yield {"kind": "answer", "text": last_words}


def _used(call: Json, result: Json, details: Json, root: str) -> Json | None:
    tool, sent, said = call["name"], call["input"], _text(result.get("content"))
    whole = str(sent.get("file_path", ""))
    path = whole[len(root) + 1 :] if whole.startswith(f"{root}/") else None
    before = details.get("originalFile")
    if _DECLINED in said[:400]:
        return {
            "kind": "declined",
            "tool": tool,
            "input": sent,
            "text": said.partition(_DECLINED)[2],
        }
    if tool == "Bash":
        ran = {"command": sent.get("command", ""), "output": said[:4000]}
        return {"kind": "shell", **ran, "failed": said.startswith("Exit code")}
    if result.get("is_error"):
        return None
    if tool == "ExitPlanMode" and (plan := details.get("plan") or sent.get("plan")):
        return {"kind": "plan", "text": plan}
    if tool == "AskUserQuestion" and details.get("answers"):
        return {"kind": "choice", "questions": sent.get("questions"), "answers": details["answers"]}
    if tool == "Read" and path:
        return {"kind": "read", "path": path, **{it: sent.get(it) for it in ("offset", "limit")}}
    if tool == "Edit" and path and before:
        texts = {"old": sent["old_string"], "new": sent["new_string"]}
        return {"kind": "edit", "path": path, **texts, "before": before}
    if tool == "Write" and path:
        return {"kind": "edit", "path": path, "old": None, "new": sent["content"], "before": before}
    return None
