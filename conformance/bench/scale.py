"""How thinkserver's costs grow: `python -m conformance.bench.scale`. Needs 3 GB of disk."""

import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice, product
from pathlib import Path
from statistics import median

import msgspec

from conformance.bench import measuring
from conformance.bench.measuring import print_table, round_trips, thought_requests
from conformance.client import THINKSERVER, Client, request, result_of, tool_request
from thinkserver.app import journal_for
from thinkserver.hosts.names import HOOK_TOOL
from thinkserver.thinking.model.session import Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects.locating import project_around
from thinkserver.thinking.text import fingerprints
from thinkserver.toolsets.options import Options

_BLOCK = 20_000
_FILES, _STANDING = 200, 20
"""Each session wrote a line in one of so many files, each of which still has so many."""
_RARE_WORD = "zeppelin"
_ANSWERED = "Recall on an edit of a decision's line"
_QUERIES = {
    "Resume": tool_request("resume_thinking", {}),
    "Search, a rare word": tool_request("search_thoughts", {"query": _RARE_WORD}),
    "Search, a common word": tool_request("search_thoughts", {"query": measuring.COMMON_WORD}),
}


def _project(store: Path) -> Path:
    folder = store.with_suffix(".repository")
    return folder if folder.exists() else measuring.git_repository(folder)


def _start(store: Path, *flags: str) -> Client:
    command = [THINKSERVER, "--storage-dir", str(store), *flags]
    return Client(command, subprocess.DEVNULL, _project(store))


def _fill(store: Path, count: int) -> None:
    """Whole sessions at a time, since through a server each would look for a related one."""
    block = [msgspec.convert(step, Thought) for step in measuring.steps(_BLOCK)]
    each, folder = measuring.STEPS_PER_PROBLEM, _project(store)
    options = Options(toolsets=(), project=project_around(folder), storage_dir=store)
    with closing(journal_for(options)) as journal:
        journal.load("rare", Contents([Thought(_RARE_WORD, 1, 1)]))
        for age in reversed(range(count // each)):
            path, line = _code(age)
            thoughts, lines = block[age * each % _BLOCK :][:each], fingerprints.to_keep(line)
            journal.load(f"session-{age}", Contents(thoughts, files=(path,), lines={path: lines}))
            if age < _FILES * _STANDING:
                with (folder / path).open("a") as file:
                    file.write(line)


def _code(age: int) -> tuple[str, str]:
    return f"module_{age % _FILES}.py", f"setting_{age} = compute({age})\n"


def _conversation(age: int, prompt: str) -> Iterator[tuple[str, bytes]]:
    def hook(name: str, **fields: object) -> bytes:
        event = {"hook_event_name": name, "session_id": f"conversation-{age}", **fields}
        return tool_request(HOOK_TOOL, {"host": "claude-code", "event": event})

    def use(tool: str, **sent: str) -> bytes:
        return hook("PostToolUse", tool_name=tool, tool_input={"file_path": path, **sent})

    path, line = _code(age)
    yield "Recall on a prompt", hook("UserPromptSubmit", prompt=prompt)
    yield "Recall on a read", use("Read")
    yield _ANSWERED, use("Edit", old_string=line, new_string=f"# {line}")
    yield "Recall on an edit of other lines", use("Edit", old_string="", new_string=prompt)


def stores(scratch: Path) -> None:
    """The two sizes take turns call by call, so that a busy moment on the machine hits both."""
    sizes = (100_000, 1_000_000)
    samples = {size: defaultdict[str, list[float]](list) for size in sizes}
    for size in sizes:
        _fill(scratch / str(size), size)
        with _start(scratch / str(size)) as client:
            first = round_trips(client, [_QUERIES["Search, a rare word"]])
        samples[size]["One first search, which indexes them all"] = first
    recordings, prompts = thought_requests(11 * 100), enumerate(measuring.steps(11 * 5))
    for turn in range(0, len(recordings), 100):
        opening, *steps = recordings[turn : turn + 100]
        calls = [
            ("An ordinary step" if at % measuring.STEPS_PER_PROBLEM else "An opening step", step)
            for at, step in enumerate(steps, 1)
        ]
        for age, step in islice(prompts, 5):
            calls += _conversation(age, step["thought"])
        with ExitStack() as stack:
            clients = {}
            for size in sizes:
                begun = time.perf_counter()
                clients[size] = stack.enter_context(_start(scratch / str(size)))
                round_trips(clients[size], [opening])
                samples[size]["Start to first thought"].append(time.perf_counter() - begun)
            for (name, call), size in product(calls + list(_QUERIES.items()) * 5, sizes):
                samples[size][name] += round_trips(clients[size], [call], says=name == _ANSWERED)
    rows = []
    for name in samples[sizes[0]]:
        small, large = (median(samples[size][name]) for size in sizes)
        rows.append([name, f"{small * 1e3:,.2f}", f"{large * 1e3:,.2f}", f"{large / small:.2f}"])
    for name, pattern in (("The store (MB)", "*.db"), ("Its word index (MB)", "*-words-*")):
        files = [next((scratch / str(size)).glob(pattern)) for size in sizes]
        rows.append([name, *(f"{file.stat().st_size / 1e6:,.0f}" for file in files), ""])
    erasing = [_erase_one(scratch / str(size)) for size in sizes]
    rows.append(["`delete` of one thought", *(f"{it * 1e3:,.0f}" for it in erasing), ""])
    print_table(["median (ms)", "100,000 thoughts", "1,000,000 thoughts", "ratio"], rows)


def _erase_one(store: Path) -> float:
    flags = ["--storage-dir", str(store), "--project", str(_project(store)), "--yes"]
    begun = time.perf_counter()
    subprocess.run([THINKSERVER, "delete", "rare", *flags], check=True, capture_output=True)
    return time.perf_counter() - begun


def one_long_session(scratch: Path) -> None:
    rows = []
    for label, flags in (("on disk", ()), ("--memory", ("--memory",))):
        with _start(scratch / "long", *flags) as client:
            for length in range(_BLOCK, 100_001, _BLOCK):
                steps = measuring.one_problem(_BLOCK, length - _BLOCK + 1)
                measuring.pipelined_rate(client, steps[:-200])
                record = median(round_trips(client, steps[-200:]))
                if length in (_BLOCK, 100_000):
                    resume = median(round_trips(client, [_QUERIES["Resume"]] * 21))
                    memory = measuring.peak_megabytes(client.process.pid)
                    figures = f"{record * 1e3:.2f}", f"{resume * 1e3:.2f}", f"{memory:.1f}"
                    rows.append([f"{length:,} thoughts, {label}", *figures])
    print_table(["one session", "record (ms)", "resume (ms)", "peak memory (MB)"], rows)


def large_frames(scratch: Path) -> None:
    rows = []
    with _start(scratch / "large") as client:
        for label, size in (("thought of 100 KB", 100_000), ("thought of 1 MiB", 2**20)):
            seconds = median(round_trips(client, thought_requests(15, size)))
            rows.append([label, f"{seconds * 1e3:.1f}", f"{seconds * 1e3 / (size / 2**20):.1f}"])
        for mebibytes in (1, 4, 15):
            frame = request("ping", {"padding": "x" * mebibytes * 2**20})
            seconds = median(_in_pieces(client, frame) for _ in range(5))
            label = f"frame of {mebibytes} MiB in 256-byte writes"
            rows.append([label, f"{seconds * 1e3:.1f}", f"{seconds * 1e3 / mebibytes:.1f}"])
    print_table(["", "median (ms)", "ms per MiB"], rows)


def _in_pieces(client: Client, frame: bytes) -> float:
    begun = time.perf_counter()
    for start in range(0, len(frame), 256):
        client.send(frame[start : start + 256])
    result_of(client.readline())
    return time.perf_counter() - begun


def main() -> None:
    for measure in (one_long_session, large_frames, stores):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch))


if __name__ == "__main__":
    main()
