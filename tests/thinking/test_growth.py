"""The steps that a text takes, and what is made of it, grow no faster than the text."""

import sys
from itertools import pairwise

import pytest

from conformance.bench.growth import READERS, Odd, Reader


def work_for_a_character(reader, text):
    """Lines of Python that ran, and characters that came out."""
    lines, tracing = 0, sys.gettrace()

    def count(*_):
        nonlocal lines
        lines += 1
        return count

    sys.settrace(count)
    try:
        result = reader.read(text)
    finally:
        sys.settrace(tracing)
    return lines / len(text), len(repr(result)) / len(text)


def grows_too_fast(reader, odd):
    """Twice in a row, since a text may just have become long enough to be looked at."""
    reader.read(odd.text(500))  # which compiles the patterns
    work = (work_for_a_character(reader, odd.text(size)) for size in (250, 1000, 4000))
    return all(
        any(now > 2 * then + 1 for then, now in zip(before, after, strict=True))
        for before, after in pairwise(work)
    )


@pytest.mark.parametrize("name", READERS)
def test_work_grows_as_the_text_does(name):
    reader = READERS[name]
    assert [odd for odd in reader.odd_texts(mixtures=50) if grows_too_fast(reader, odd)] == []


@pytest.mark.parametrize(
    "read",
    [
        lambda text: sum(1 for at in range(0, len(text), 20) for _ in text[at:]),
        lambda text: [text[at:] for at in range(0, len(text), 20)],
    ],
)
def test_quadratic_steps_and_quadratic_output_are_noticed(read):
    assert grows_too_fast(Reader(read), Odd("", "a", ""))
