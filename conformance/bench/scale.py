"""How thinkserver's costs grow: `python -m conformance.bench.scale [PART…]`."""

import argparse
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice, product
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from conformance.bench import measuring, project
from conformance.bench.measuring import print_table, round_trips, thought_requests
from conformance.client import THINKSERVER, Client, request, result_of, tool_request
from thinkserver.app import journal_for
from thinkserver.thinking.model.session import About, Contents, Reason
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects.locating import project_around
from thinkserver.thinking.sources.conversations import Said, put_turn
from thinkserver.thinking.text import fingerprints
from thinkserver.toolsets.options import Options

_BLOCK = 20_000
_SIZES, _PUT_AT_ONCE = (10_000, 100_000), 2000
_AT_MOST = 1.3
_FILES, _STANDING = 200, 20
"""Each decision wrote a line in one of so many files, each of which still has so many."""
_RARE_WORD = "zeppelin"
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
    """Turns as the hooks put them, but many in a transaction."""
    texts, folder = [step["thought"] for step in measuring.steps(_BLOCK)], _project(store)
    options = Options(toolsets=(), project=project_around(folder), storage_dir=store)
    with closing(journal_for(options)) as journal:
        journal.load("rare", Contents([Thought(_RARE_WORD, 1, 1)]))
        for portion in reversed(range(0, count, _PUT_AT_ONCE)):
            with journal.edit() as edit:
                for age in reversed(range(portion, portion + _PUT_AT_ONCE)):
                    (path, line), text = _code(age), texts[age % _BLOCK]
                    said = Said([Reason(project.reason(text), 3, "agent")], Reason(text[-120:], 0))
                    changes = {path: fingerprints.between("", line)}
                    edit.scope = replace(journal.scope, conversation=f"earlier-{age}")
                    put_turn(edit, said, changes, None, About(), is_shared=False)
                    if age < _FILES * _STANDING:
                        with (folder / path).open("a") as file:
                            file.write(line)


def _code(age: int) -> tuple[str, str]:
    return project.path(age % _FILES), f"{project.line(age)}\n"


def _turn(store: Path, age: int, text: str) -> Iterator[tuple[str, bytes]]:
    """Each edit is made just before its event is given."""
    work, (path, line) = project.Conversation(f"later-{age}", _project(store)), _code(age)
    file = _project(store) / path
    yield "Recall at a start", work.cleared()
    yield "Recall on a prompt", work.prompt(text)
    yield "Recall on a read", work.read(path)
    file.write_text(file.read_text().replace(line, new := line.replace("compute", "recompute")))
    yield "Recall on an edit of a decision's line", work.edit(path, line, new)
    file.write_text(file.read_text() + (new := f"other_{line}"))
    yield "Recall on an edit of other lines", work.edit(path, "", new)
    yield "A turn's end", work.end(project.reason(text))


def decisions(scratch: Path) -> None:
    """The two sizes take turns call by call, so that a busy moment on the machine hits both."""
    sizes = _SIZES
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
        with ExitStack() as stack:
            clients = {}
            for size in sizes:
                begun = time.perf_counter()
                clients[size] = stack.enter_context(_start(scratch / str(size)))
                round_trips(clients[size], [opening])
                samples[size]["Start to first thought"].append(time.perf_counter() - begun)
            for (name, call), size in product(calls + list(_QUERIES.items()) * 5, sizes):
                samples[size][name] += round_trips(clients[size], [call])
            for (age, step), size in product(islice(prompts, 5), sizes):
                for name, call in _turn(scratch / str(size), age, step["thought"]):
                    samples[size][name] += round_trips(clients[size], [call])
    rows = []
    for name in samples[sizes[0]]:
        small, large = (median(samples[size][name]) for size in sizes)
        ratio = f"{large / small:.2f}"
        if name.startswith("Recall") and large / small > _AT_MOST:
            ratio += f" (MISSES {_AT_MOST})"
        rows.append([name, f"{small * 1e3:,.2f}", f"{large * 1e3:,.2f}", ratio])
    for name, pattern in (("The store (MB)", "*.db"), ("Its word index (MB)", "*-words-*")):
        files = [next((scratch / str(size)).glob(pattern)) for size in sizes]
        rows.append([name, *(f"{file.stat().st_size / 1e6:,.0f}" for file in files), ""])
    erasing = [_erase_one(scratch / str(size)) for size in sizes]
    rows.append(["`delete` of one thought", *(f"{it * 1e3:,.0f}" for it in erasing), ""])
    print_table(["median (ms)", *(f"{size:,} decisions" for size in sizes), "ratio"], rows)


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
    parts = {it.__name__: it for it in (decisions, one_long_session, large_frames)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
