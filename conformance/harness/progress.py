"""One line on a terminal that says how far a run has come."""

import contextlib
import shutil
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Yield a function that rewrites the line, and erase it at the end. A pipe gets nothing."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    # One short of the width, since a line that wraps cannot be rewritten.
    width = shutil.get_terminal_size().columns - 1

    def show(text: str) -> None:
        print(f"{text:{width}.{width}}", end="\r", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")
