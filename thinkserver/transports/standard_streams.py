"""The process's stdin and stdout as plain descriptors that nothing else can write to."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

READ_SIZE = 64 * 1024


@contextmanager
def protocol_descriptors() -> Iterator[tuple[int, int]]:
    """Yield (input, output). Meanwhile stdout leads to stderr, for C code and children too."""
    if sys.stdout is not None:
        sys.stdout.flush()
    output = os.dup(1)
    os.dup2(2, 1)
    if sys.platform == "win32":
        import msvcrt

        for descriptor in (0, output):  # text mode would turn LF into CRLF
            msvcrt.setmode(descriptor, os.O_BINARY)
    try:
        with redirect_stdout(sys.stderr):
            yield 0, output
    finally:
        os.dup2(output, 1)
        os.close(output)


def read_some(descriptor: int) -> bytes:
    """Wait for input. Empty at its end, however that came about."""
    while True:
        try:
            return os.read(descriptor, READ_SIZE)
        except BlockingIOError:
            _wait([descriptor], [])
        except OSError:  # a socket that was reset, or a terminal that went away
            return b""


def write_all(descriptor: int, data: bytes) -> None:
    """Raises BrokenPipeError once nobody can read it."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            _wait([], [descriptor])
        except OSError as error:  # Windows says EINVAL for a closed pipe
            raise BrokenPipeError(error.errno, error.strerror) from error


def _wait(readers: list[int], writers: list[int]) -> None:
    """Some hosts hand over descriptors in non-blocking mode, which is theirs to keep."""
    from select import select

    select(readers, writers, [])
