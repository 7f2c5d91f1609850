"""The sound server with one fault, chosen by the arguments `FAULT [REVISION...]`.

A fault is named after the check that must catch it, with a suffix where a check has several.
"""

import copy
import functools
import json
import os
import sys
import threading
import time

from tests.harness.sound_server import LEGACY, META, MODERN, RpcError, SoundServer

BOTH_ERAS = [MODERN, LEGACY[0]]
DROP = object()
# By name: the server's class, and the fewest revisions that show the fault.
FAULTS = {}


def overriding(name, method, revisions=(MODERN,)):
    """Register a server in which this function replaces a method, and is passed the original."""

    def register(function):
        def override(self, *arguments):
            original = functools.partial(getattr(SoundServer, method), self)
            return function(self, original, *arguments)

        FAULTS[name] = (type("BrokenServer", (SoundServer,), {method: override}), list(revisions))

    return register


def on_message(name, trigger, action, revisions=(MODERN,)):
    """Register a server that does `action(server, request, reply)` in place of replying."""

    @overriding(name, "answer", revisions)
    def answer(server, original, request):
        reply = copy.deepcopy(original(request))
        return action(server, request, reply) if trigger in json.dumps(request) else reply


def setting(path, value):
    """Change one field of a reply, if the reply has the object that holds it."""

    def action(_server, _request, reply):
        *parents, last = (int(key) if key.isdigit() else key for key in path.split(" "))
        try:
            holder = functools.reduce(lambda node, key: node[key], parents, reply)
            if value is DROP:
                del holder[last]
            else:
                holder[last] = value
        except (KeyError, IndexError, TypeError):
            pass
        return reply

    return action


def replying(**outcome):
    return lambda _server, request, _reply: {"jsonrpc": "2.0", "id": request.get("id"), **outcome}


def refusing(code):
    return replying(error=RpcError(code).error)


def also_writing(line):
    def action(server, _request, reply):
        server.write(line + b"\n")
        return reply

    return action


def also_sending(**message):
    return also_writing(json.dumps({"jsonrpc": "2.0", **message}).encode())


def exiting(*_):
    sys.exit("giving up")


def hanging(*_):
    time.sleep(600)


def flooding(data):
    def action(server, *_):
        while True:
            server.write(data * 1000)

    return action


def answering_twice(server, _request, reply):
    server.emit(reply)
    return reply


def with_id(convert):
    return lambda _server, request, reply: reply and reply | {"id": convert(request["id"])}


OLD = [LEGACY[0]]
TOOL = "result tools 0"
NUMBERS = f"{TOOL} inputSchema properties numbers"
CALL = '"name": "add"'
NAMELESS_CALL = '"params": {"arguments"'
UNKNOWN_VERSION = "1900-01-01"
LOG = {"method": "notifications/message", "params": {"level": "info", "data": "hi"}}
LIST_CHANGED = b'{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}\n'

# Each row: the fault's name, text that a request must hold, the action, and perhaps revisions.
for _row in [
    ("lifecycle.opens", "", refusing(-32603)),
    ("lifecycle.opens:stalls", "notifications/initialized", exiting, OLD),
    ("lifecycle.initialize", '"protocolVersion": "2024-11-05"', exiting, OLD),
    ("lifecycle.ping", '"ping"', replying(result={"pong": True}), OLD),
    ("lifecycle.ping:exits", '"ping"', exiting, OLD),
    ("lifecycle.discover", "server/discover", refusing(-32601)),
    ("lifecycle.discover:versions", "discover", setting("result supportedVersions", [])),
    ("lifecycle.required-meta", "", setting("error code", -32600)),
    ("lifecycle.declares", "initialize", setting("result capabilities tools", DROP), OLD),
    ("lifecycle.server-requests", "tools/list", also_sending(id="a", method="roots/list"), OLD),
    ("versions.unsupported", UNKNOWN_VERSION, setting("error code", -32602)),
    ("versions.unsupported:no-data", UNKNOWN_VERSION, setting("error data", DROP)),
    ("versions.unsupported:requested", UNKNOWN_VERSION, setting("error data requested", MODERN)),
    ("versions.unsupported:supported", UNKNOWN_VERSION, setting("error data supported", [])),
    ("versions.lists-agree", "", setting("error data supported", BOTH_ERAS)),
    ("versions.agreed", "initialize", setting("result protocolVersion", LEGACY[1]), BOTH_ERAS),
    ("versions.not-echoed", UNKNOWN_VERSION, setting("result protocolVersion", "1900-01-01"), OLD),
    ("versions.offers-latest", UNKNOWN_VERSION, refusing(-32602), OLD),
    ("versions.named-in-refusal", "initialize", refusing(-32601)),
    ("jsonrpc.envelope", "prompts/list", setting("jsonrpc", "1.0")),
    ("jsonrpc.envelope:no-version", "no-such-method", setting("jsonrpc", DROP), OLD),
    ("jsonrpc.envelope:both", '"ping"', setting("error", None), OLD),
    ("jsonrpc.envelope:no-message", "no-such-method", setting("error message", DROP)),
    ("jsonrpc.same-id", "", with_id(str)),
    ("jsonrpc.same-id:changed", "", with_id(lambda sent: f"re {sent}"), OLD),
    ("jsonrpc.same-id:missing", "no-such-method", setting("id", DROP), OLD),
    ("jsonrpc.one-reply", "resources/list", answering_twice),
    ("jsonrpc.notification-unanswered", "notifications/conf", refusing(-32601)),
    ("jsonrpc.notification-unanswered:handshake", "/initialized", replying(result={}), OLD),
    ("jsonrpc.unknown-notification", "notifications/conf", exiting),
    ("jsonrpc.any-id", '"id": 0,', refusing(-32600)),
    ("jsonrpc.unknown-method", "no-such-method", refusing(-32603)),
    ("jsonrpc.unknown-method:legacy", "no-such-method", refusing(-32602), OLD),
    ("jsonrpc.invalid-params", NAMELESS_CALL, refusing(-32601), OLD),
    ("jsonrpc.reserved-codes", "no_such_prompt", refusing(-32050)),
    ("stdio.pure-stdout", "prompts/get", also_writing(b"\x1b[2Jready \x00<&>")),
    ("stdio.pure-stdout:json-log", "initialize", also_writing(b'{"level":"info"}'), OLD),
    ("stdio.pure-stdout:not-utf8", "prompts/get", also_writing(b'{"jsonrpc":"\xff"}')),
    ("stdio.large-message", "xxxxxxxx", exiting),
    ("results.shape", "initialize", setting("result serverInfo", DROP), OLD),
    ("results.shape:oldest", "initialize", setting("result serverInfo name", 1), LEGACY[-1:]),
    ("results.shape:last-page", '"cursor": ""', setting(f"{TOOL} inputSchema", DROP)),
    ("results.shape:property", "tools/list", setting(NUMBERS, "array"), OLD),
    ("results.shape:content", CALL, setting("result content", DROP)),
    ("results.shape:role", "prompts/get", setting("result messages 0 role", "system")),
    ("results.shape:contents", "resources/read", setting("result contents 0 text", DROP)),
    ("results.result-type", "prompts/list", setting("result resultType", DROP)),
    ("results.cache-hints", "resources/read", setting("result ttlMs", DROP)),
    ("results.server-info", "tools/list", setting("result _meta", DROP)),
    ("results.notifications", CALL, also_sending(**LOG | {"params": {"level": "loud"}}), OLD),
    ("results.json-schema", "tools/list", setting("result forbidden", True)),
    ("tools.list", "tools/list", refusing(-32603)),
    ("tools.names", "tools/list", setting(f"{TOOL} name", "sum")),
    ("tools.valid-schemas", "tools/list", setting(f"{NUMBERS} type", "list")),
    ("tools.unknown-refused", "no_such_tool", replying(result={"content": []}), OLD),
    ("tools.unknown-is-error", "such_tool", replying(result={"content": [], "isError": True}), OLD),
    ("tools.malformed-call", NAMELESS_CALL, refusing(-32603)),
    ("tools.call", CALL, exiting),
    ("tools.call-succeeds", CALL, setting("result isError", True)),
    ("tools.structured-content", CALL, setting("result structuredContent sum", DROP)),
    ("tools.text-fallback", CALL, setting("result content", [])),
    ("prompts.list", "prompts/list", refusing(-32601)),
    ("prompts.get", "prompts/get", refusing(-32601)),
    ("prompts.unknown", "no_such_prompt", refusing(-32603)),
    ("prompts.missing-argument", '"arguments": {}', refusing(-32603)),
    ("resources.list", "resources/list", refusing(-32601)),
    ("resources.templates", "templates/list", refusing(-32601)),
    ("resources.read", "resources/read", refusing(-32601)),
    ("resources.unknown", "no-such-resource", refusing(-32002)),
    ("resources.unknown-legacy", "no-such-resource", refusing(-32603), OLD),
    ("utilities.invalid-cursor", "no such cursor", refusing(-32603)),
    ("utilities.completion", "completion/", setting("result completion values", ["a"] * 101)),
    ("utilities.set-log-level", "setLevel", replying(result={}), OLD),
    ("utilities.unasked-logs", CALL, also_sending(**LOG)),
    ("portability.keywords", "tools/list", setting(f"{NUMBERS} items const", 1)),
    ("portability.plain-types", "tools/list", setting(f"{NUMBERS} items", DROP)),
    ("portability.properties", "tools/list", setting(f"{TOOL} inputSchema properties", DROP)),
    ("portability.names", "tools/list", setting(f"{TOOL} name", "math.add")),
    ("portability.descriptions", "tools/list", setting(f"{TOOL} description", "x" * 1025)),
    ("portability.hints", "tools/list", setting(f"{TOOL} annotations readOnlyHint", DROP)),
    # These are not named after a check: they show how far the harm of a fault spreads.
    ("hangs", "resources/list", hanging, BOTH_ERAS),
    ("exits", "resources/list", exiting, BOTH_ERAS),
    ("floods", "resources/list", flooding(LIST_CHANGED), OLD),
    ("floods-one-line", "resources/list", flooding(b"x" * 1000), OLD),
    ("wrong-output-type", CALL, setting("result structuredContent sum", "three")),
]:
    on_message(*_row)


@overriding("lifecycle.stateless", "dispatch")
def need_discovery_first(server, original, method, params):
    if method == "server/discover":
        server.discovered = True
    elif method.endswith("/list") and not hasattr(server, "discovered"):
        raise RpcError(-32600)
    return original(method, params)


@overriding("jsonrpc.parse-error", "emit")
def drop_parse_errors(_, original, message):
    if message.get("error", {}).get("code") != -32700:
        original(message)


@overriding("jsonrpc.invalid-request", "reply_to")
def overlook_the_version(_, original, message):
    return original(message | {"jsonrpc": "2.0"} if isinstance(message, dict) else message)


@overriding("jsonrpc.error-codes", "emit")
def misname_parse_errors(_, original, message):
    original(json.loads(json.dumps(message).replace("-32700", "-32603")))


@overriding("jsonrpc.batch", "receive", ["2025-03-26"])
def refuse_batches(_, original, line):
    original(b"[]" if line.startswith(b"[") else line)


@overriding("stdio.pure-stdout:at-exit", "serve")
def say_goodbye(server, original):
    original()
    server.write(b"Goodbye")


@overriding("stdio.split-message", "serve")
def decode_each_read_alone(server, _):
    pending = ""
    while chunk := os.read(0, 65536):
        *lines, pending = (pending + chunk.decode(errors="replace")).split("\n")
        for line in lines:
            server.receive(line.encode())


@overriding("stdio.joined-messages", "serve")
def take_each_read_for_a_message(server, _):
    while chunk := os.read(0, 65536):
        server.receive(chunk)


@overriding("stdio.crlf", "receive")
def refuse_carriage_returns(_, original, line):
    original(line.replace(b"\r", b"?"))


@overriding("stdio.stray-lines", "receive")
def crash_on_bad_bytes(_, original, line):
    original(line.decode().encode())


@overriding("stdio.content-length", "header")
def count_characters(_server, original, body):
    return original(body.decode())


def linger(_, original):
    original()
    hanging()


overriding("stdio.exits-at-eof", "serve")(linger)
overriding("stdio.exits-at-eof-legacy", "serve", OLD)(linger)


@overriding("stdio.answers-before-exit", "serve")
def exit_with_work_pending(server, _):
    for line in sys.stdin.buffer:
        threading.Timer(0.1, server.receive, [line]).start()
    os._exit(0)


@overriding("tools.stable-order", "list_tools")
def alternate_the_order(server, original, params):
    page = original(params)
    if "cursor" not in params:
        server.reverse = not getattr(server, "reverse", False)
        page["tools"].sort(key=lambda tool: tool["name"], reverse=server.reverse)
    return page


@overriding("utilities.progress", "notify")
def make_no_progress(_, original, method, params):
    original(method, params | {"progress": 1})


@overriding("utilities.subscription", "notify")
def skip_the_acknowledgment(_, original, method, params):
    is_acknowledgment = f"{META}subscriptionId" in params.get("_meta", {})
    original("tools/list_changed" if is_acknowledgment else method, params)


def main():
    name, *revisions = sys.argv[1:]
    server_class, usual_revisions = (SoundServer, BOTH_ERAS) if name == "none" else FAULTS[name]
    server_class(revisions or usual_revisions).serve()
