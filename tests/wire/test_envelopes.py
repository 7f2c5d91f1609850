import json

import pytest

from tests.support import MODERN, line, message, meta, modern_call, step, stored_texts

PING = b'{"jsonrpc":"2.0","id":%b,"method":"ping"}\n'


def test_ids_come_back_exactly_as_sent(start):
    host = start()
    for sent in (b"0", b"-7", b'""', b'"7"', b'"\\u00e9"', b"1.0", b"9" * 30, b"9" * 5000):
        host.send(PING % sent)
        assert host.process.stdout.readline() == b'{"jsonrpc":"2.0","id":%b,"result":{}}\n' % sent


def test_bad_messages_get_their_code_and_the_connection_goes_on(start):
    host = start()
    for sent, code, request_id in [
        (b"{not json", -32700, None),
        (b"hello", -32700, None),
        (b"[1,", -32700, None),
        (b"42", -32600, None),
        (b"[]", -32600, None),
        (b"{}", -32600, None),
        (b'{"id":4,"method":"ping"}', -32600, 4),
        (b'{"jsonrpc":"1.0","id":"a","method":"ping"}', -32600, "a"),
        (b'{"jsonrpc":"2.0","id":5}', -32600, 5),
        (b'{"jsonrpc":"2.0","id":6,"method":7}', -32600, 6),
        (b'{"jsonrpc":"2.0","id":7,"method":"ping","params":"x"}', -32600, 7),
        *((PING.strip() % bad, -32600, None) for bad in (b"null", b"true", b"{}")),
        (b'{"jsonrpc":"2.0","id":8,"method":"nope"}', -32601, 8),
        (b'{"jsonrpc":"2.0","id":9,"method":"tools/call","params":[]}', -32602, 9),
        (b'{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{}}', -32602, 9),
    ]:
        reply = host.exchange(sent + b"\n")
        assert (reply["error"]["code"], reply.get("id")) == (code, request_id), sent
    assert host.result("ping") == {}


@pytest.mark.parametrize(
    ("version", "has_id"), [(None, True), ("2025-06-18", True), ("2025-11-25", False)]
)
def test_an_unreadable_id_is_null_until_a_revision_forbids_that(start, version, has_id):
    assert ("id" in start(version=version).exchange(b"{\n")) == has_id


def test_a_reply_uses_its_requests_framing(start):
    host = start(version=None)
    body = json.dumps(message("ping", "é"), ensure_ascii=False, indent=1).encode()
    host.send(b"content-length: %d\nX-Other: 1\n\n%b" % (len(body), body) + PING.strip() % b"2")
    host.process.stdin.close()
    reply = '{"jsonrpc":"2.0","id":"é","result":{}}'.encode()
    framed = b"Content-Length: %d\r\n\r\n%b" % (len(reply), reply)
    assert host.process.stdout.read() == framed + b'{"jsonrpc":"2.0","id":2,"result":{}}\n'


def test_broken_text_is_repaired_and_served_whatever_the_locale(start, storage):
    host = start(
        version=MODERN, env={"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"}
    )
    template = line(modern_call("sequentialthinking", step("<>")))
    for broken in (rb"a\ud83d", rb"\ude00\ud83d\ude00", b"caf\xe9", rb"\\ud83d"):
        assert not host.exchange(template.replace(b"<>", broken))["result"]["isError"]
    assert stored_texts(storage) == ["a\ufffd", "\ufffd😀", "caf\ufffd", r"\ud83d"]
    assert "caf\ufffd" in host.text("search_thoughts", query="caf")


def test_a_frame_past_16_mib_is_refused_and_the_next_is_served(start):
    host = start()
    at_limit = line(message("ping", 1, pad="")).replace(b'""', b'"%b"')
    padding = 16 * 2**20 - len(at_limit % b"") + 1
    assert host.exchange(at_limit % (b"x" * padding))["result"] == {}
    error = host.exchange(at_limit % (b"x" * (padding + 1)))["error"]
    assert error["code"] == -32600
    assert "16 MiB" in error["message"]
    assert host.result("ping") == {}


@pytest.mark.parametrize("header", [False, True])
def test_an_oversized_request_is_refused_by_the_id_that_ends_it(start, header):
    host, edit = start(), {"name": "hook", "arguments": {"originalFile": "x\n" * 7 * 2**20}}
    sent = line({"method": "tools/call", "params": edit, "jsonrpc": "2.0", "id": 7})
    host.send(b"Content-Length: %d\r\n\r\n%b" % (len(sent), sent) if header else sent)
    host.process.stdin.close()
    reply = json.loads(host.process.stdout.read().rpartition(b"\r\n")[2])
    assert (reply["id"], reply["error"]["code"]) == (7, -32600)


def test_nesting_has_a_limit_and_brackets_in_text_do_not_count(start):
    host = start()
    template = line(message("ping", 1, _meta=meta("2025-11-25"), deep="<>"))
    replies = [
        host.exchange(template.replace(b'"<>"', b"[" * depth + b"]" * depth))
        for depth in (126, 127, 200_000)
    ]
    assert [reply.get("error", {}).get("code") for reply in replies] == [None, -32600, -32600]
    assert replies[1]["id"] == 1
    assert host.think('\\"' + "[{" * 500)["thoughtHistoryLength"] == 1
