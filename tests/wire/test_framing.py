import json
import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinkserver.wire.framing import CONTENT_LENGTH, LINE, Flaw, Frame, FrameReader, Oversized
from thinkserver.wire.messages import INVALID_REQUEST, parse


def frames_of(*pieces, limit=1000):
    reader = FrameReader(limit)
    return [frame for piece in (*filter(None, pieces), b"") for frame in reader.feed(piece)]


def split(data, cuts):
    edges = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    return [data[a:b] for a, b in pairwise(edges)]


@st.composite
def framed(draw):
    body = json.dumps({"text": draw(st.text(max_size=20))}, ensure_ascii=False).encode()
    eol = draw(st.sampled_from([b"\n", b"\r\n"]))
    before = draw(st.sampled_from([b"", eol, b"\xef\xbb\xbf"]))
    if draw(st.booleans()):
        return before + body + eol, Frame(LINE, body)
    name = draw(st.sampled_from([b"Content-Length", b"content-length", b"CONTENT-LENGTH"]))
    headers = draw(st.permutations([b"%b: %d" % (name, len(body)), b"Content-Type: text/json"]))
    return before + eol.join([*headers, b"", body]), Frame(CONTENT_LENGTH, body)


@given(st.lists(framed(), max_size=8), st.lists(st.integers(0)))
def test_any_split_of_any_mix_gives_the_same_messages(mix, cuts):
    data = b"".join(sent for sent, _ in mix)
    assert frames_of(*split(data, cuts)) == [frame for _, frame in mix]


BLANKS = b"\n" * 500
JUNK = [b"\n", b"\r\n", b"\r", b"Content-Length: ", b"3", b"99", b"X: y", b"{}", b"a" * 19, b"\xff"]


@given(st.lists(st.sampled_from(JUNK), max_size=30).map(b"".join), st.lists(st.integers(0)))
def test_junk_too_reads_the_same_in_any_pieces(data, cuts):
    assert frames_of(*split(data, cuts), limit=20) == frames_of(data, limit=20)


@pytest.mark.parametrize(
    ("data", "bodies"),
    [
        (b"{}", [b"{}"]),
        (b"Warning: stray\n{}\n", [Flaw.STRAY_TEXT, b"{}"]),
        (b"Content-Type: x\r\n\r\n{}\n", [Flaw.STRAY_TEXT, b"{}"]),
        (b"Content-Length: -2\r\n\r\n{}\n", [Flaw.BAD_LENGTH, b"{}"]),
        (b"Content-Length: 0\r\n\r\n{}\n", [b"", b"{}"]),
        (b"Content-Length: 9\r\n\r\n{}", [Flaw.TRUNCATED]),
        (b"Content-Length: 3\n\n{\n}{}", [b"{\n}", b"{}"]),
        (b"x" * 1000 + b"\r\n{}", [b"x" * 1000, b"{}"]),
        (b"x" * 1001 + b"\n{}", [Oversized(b"x" * 500, b"x" * 499 + b"\n"), b"{}"]),
        (b"Content-Length: 1001\n\n" + b"\n" * 1001 + b"{}", [Oversized(BLANKS, BLANKS), b"{}"]),
    ],
)
def test_a_flaw_costs_one_frame(data, bodies):
    assert [frame.body for frame in frames_of(data)] == bodies


@pytest.mark.parametrize("opening", [b"{", b"Content-Length: 10000001\r\n\r\n"])
def test_an_oversized_frame_is_not_held(opening):
    reader, piece = FrameReader(1000), b"x" * 10_000
    tracemalloc.start()
    frames = reader.feed(opening) + [frame for _ in range(1000) for frame in reader.feed(piece)]
    frames += reader.feed(b"\n")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [type(frame.body) for frame in frames] == [Oversized]
    assert peak < 200_000


LARGE = {"id": 1, "text": '"},"id":2} ' * 200, "more": {"id": 3}}


@pytest.mark.parametrize("framing", [LINE, CONTENT_LENGTH], ids=["line", "header"])
@pytest.mark.parametrize(
    ("message", "request_id"),
    [
        ({"method": "m", "params": LARGE, "jsonrpc": "2.0", "id": 7}, b"7"),
        ({"jsonrpc": "2.0", "id": 'a"},', "method": "m", "params": LARGE}, rb'"a\"},"'),
        ({"params": LARGE, "id": -7, "method": "m", "jsonrpc": "2.0"}, b"-7"),
        ({"jsonrpc": "2.0", "method": "m", "params": {**LARGE, "last": 0, "id": 4}}, None),
        ({"jsonrpc": "2.0", "id": 7, "result": LARGE}, None),
        ([{"jsonrpc": "2.0", "id": 7, "method": "m", "params": LARGE}], None),
    ],
)
@given(cuts=st.lists(st.integers(0)))
def test_only_an_oversized_request_is_refused_by_its_id(framing, message, request_id, cuts):
    (frame,) = frames_of(*split(framing.wrap(json.dumps(message).encode()), cuts))
    refusal = parse(frame.body)
    assert (frame.framing, refusal.code) == (framing, INVALID_REQUEST)
    assert (refusal.id and bytes(refusal.id)) == request_id
