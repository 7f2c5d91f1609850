"""Output for the person at the command line: results on stdout, remarks on stderr."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from thinkserver.views import terminal


def uses_colour(descriptor: int) -> bool:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    # Windows' old console would print the escapes; its successor announces itself.
    able = sys.platform != "win32" or "WT_SESSION" in os.environ
    return wanted and able and os.isatty(descriptor)


def columns() -> int | None:
    """The width of stdout, if it is a terminal."""
    try:
        return max(30, os.get_terminal_size(1).columns or 80)
    except OSError:
        return None


def say(remark: str, end: str = "\n") -> None:
    with suppress(OSError):
        print(terminal.escape(remark), end=end, file=sys.stderr, flush=True)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """One line on stderr that is written over, if that is a terminal, and wiped at the end."""
    width = 0

    def show(line: str) -> None:
        nonlocal width
        if os.isatty(2):
            os.write(2, f"\r{line.ljust(width)}".encode())
            width = max(width, len(line))

    try:
        yield show
    finally:
        if width:
            os.write(2, f"\r{' ' * width}\r".encode())


def confirm(question: str) -> bool:
    say(f"{question} [y/N] ", end="")
    answer = sys.stdin.buffer.readline() if sys.stdin else b""
    if not answer or not sys.stdin.isatty():
        say("")
    return answer.strip().lower() in (b"y", b"yes")


def emit(text: str) -> None:
    """UTF-8 with LF, whatever the locale. `text` must be safe for a terminal already."""
    try:
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.buffer.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains again at exit
        raise


def report(line: str) -> None:
    emit(terminal.escape(line) + "\n")


def emit_json(document: bytes) -> None:
    """JSON may hold C1 controls as they are, and a terminal would act on them."""
    lines = document.decode().rstrip("\n").split("\n")
    escaped = (terminal.UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", line) for line in lines)
    emit("\n".join(escaped) + "\n")
