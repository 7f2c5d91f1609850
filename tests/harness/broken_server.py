"""The sound server with one fault, chosen by the arguments `FAULT [REVISION...]`.

A fault is named after the check that must catch it, with a suffix where a check has several. A name
with no dot is not a check's: the tests that use it say what it shows.
"""

import json
import os
import sys
import threading
import time

from tests.harness.faults import (
    DROP,
    FAULTS,
    also_sending,
    also_writing,
    answering_twice,
    exiting,
    flooding,
    hanging,
    on_message,
    overriding,
    refusing,
    replying,
    setting,
    with_id,
)
from tests.harness.sound_server import LEGACY, META, MODERN, RpcError, SoundServer
from tests.harness.working_server import DONE, FORM, TICK_SECONDS, WorkingServer

BOTH_ERAS = [MODERN, LEGACY[0]]
OLD = [LEGACY[0]]
TOOL = "result tools 0"
NUMBERS = f"{TOOL} inputSchema properties numbers"
CALL = '"name": "add"'
NAMELESS_CALL = '"params": {"arguments"'
UNKNOWN_VERSION = "1900-01-01"
LOG = {"method": "notifications/message", "params": {"level": "info", "data": "hi"}}
LOG_LINE = json.dumps({"jsonrpc": "2.0", **LOG}).encode() + b"\n"
LIST_CHANGED = {"method": "notifications/tools/list_changed"}
CANCELLED = {"method": "notifications/cancelled", "params": {"requestId": 100}}
ASK = '"name": "ask"'
QUESTION = "result inputRequests form"
URL_FORM = {"mode": "url", "message": "Sign in", "url": "https://example.invalid/"}
TOOL_USE = {
    "role": "assistant",
    "content": {"type": "tool_use", "id": "a", "name": "b", "input": {}},
}
UNANSWERED = {
    "method": "sampling/createMessage",
    "params": {"messages": [TOOL_USE], "maxTokens": 9},
}
EMBEDDED = {"type": "resource", "resource": {"uri": "note://1", "text": "A note"}}
LINK = {"type": "resource_link", "name": "note", "uri": "notes/1.txt"}
NOTICE = {"method": "notifications/elicitation/complete", "params": {"elicitationId": "e"}}
AS_TASK = '"task": {'
LAST_WORDS = b"noise\n" * 1000 + b"Traceback:\r\n\tat main\n\x1b[2JPassed\rin 1 s"


def crashing(*_):
    sys.stderr.buffer.write(LAST_WORDS)  # as text, Windows would add a carriage return
    sys.exit(1)


def with_headers(**properties):
    return setting(f"{TOOL} inputSchema properties", properties)


def header(name, kind="string"):
    return {"type": kind, "x-mcp-header": name}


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
    ("tools.names", "tools/list", setting("result tools 1 name", "add")),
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
    ("portability.names", "tools/list", setting("result tools 1 name", "math.add")),
    ("portability.descriptions", "tools/list", setting(f"{TOOL} description", "x" * 1025)),
    ("portability.hints", "tools/list", setting(f"{TOOL} annotations readOnlyHint", DROP)),
    ("lifecycle.declared-notifications", CALL, also_sending(**LIST_CHANGED), OLD),
    ("jsonrpc.fresh-ids", "prompts/", also_sending(id=1, method="ping"), OLD),
    ("jsonrpc.defined-codes", "no_such_prompt", refusing(-32020)),
    ("jsonrpc.defined-codes:version", "no_such_prompt", refusing(-32022)),
    ("jsonrpc.defined-codes:capability", "no_such_prompt", refusing(-32021)),
    ("results.meta-keys", "tools/list", setting(f"{TOOL} _meta", {"_private": 1}), OLD),
    ("results.trace-context", CALL, setting("result _meta traceparent", "00-abc")),
    ("results.extension-ids", "discover", setting("result capabilities extensions", {"ui": {}})),
    ("tools.headers", "tools/list", with_headers(a=header("My Region"))),
    ("tools.headers:twice", "tools/list", with_headers(a=header("Zone"), b=header("zone"))),
    ("tools.headers:number", "tools/list", with_headers(a=header("Zone", "number"))),
    ("tools.headers:in-array", "tools/list", setting(f"{NUMBERS} items", header("Zone"))),
    ("tools.call:no-method", CALL, refusing(-32601)),
    ("tools.works", CALL, refusing(-32603)),
    ("tools.validates-arguments", "the wrong type", replying(result=DONE), OLD),
    ("tools.structured-content:type", CALL, setting("result structuredContent sum", "three")),
    ("prompts.guessed", '"who": ', refusing(-32603)),
    ("prompts.mime-types", "prompts/get", setting("result messages 0 content", EMBEDDED)),
    ("resources.works", '"note://1"', refusing(-32603)),
    ("resources.uris", "resources/read", setting("result contents 0 uri", "note://a b")),
    ("resources.uris:link", CALL, setting("result content 0", LINK)),
    ("resources.invalid-uri", "not a <URI>", replying(result={"contents": []}), OLD),
    ("utilities.completion-declared", "discover", setting("result capabilities completions", DROP)),
    (
        "utilities.completion-input",
        '"ref": 1',
        replying(result={"completion": {"values": []}}),
        OLD,
    ),
    ("utilities.logging-declared", "discover", setting("result capabilities logging", DROP)),
    ("utilities.subscribed-only", CALL, also_sending(**LIST_CHANGED)),
    ("cancellation.stray", CALL, also_sending(**CANCELLED)),
    ("cancellation.stray:legacy", CALL, also_sending(**CANCELLED), OLD),
    ("input.retry", "inputResponses", refusing(-32601)),
    ("input.completes", "inputResponses", refusing(-32602)),
    ("input.declined", '"decline"', refusing(-32603)),
    ("input.missing-capability", ASK, setting("error code", -32602)),
    ("input.undeclared:mode", ASK, setting(f"{QUESTION} params", URL_FORM)),
    (
        "input.shape",
        ASK,
        setting(f"{QUESTION} params requestedSchema properties size", {"type": "object"}),
    ),
    ("input.shape:tool-use", ASK, setting(QUESTION, UNANSWERED)),
    ("input.shape:url-error", "no_such_prompt", refusing(-32042), OLD),
    ("input.completion-notice", "prompts/list", also_sending(**NOTICE), OLD),
    ("tasks.undeclared", AS_TASK, refusing(-32602), OLD),
    ("tasks.required", '"name": "later"', setting("error code", -32602), OLD),
    ("tasks.unknown", "no-such-task", setting("error code", -32603), OLD),
    ("tasks.create", AS_TASK, setting("result task status", "completed"), OLD),
    ("tasks.related", "related-task", refusing(-32602), OLD),
    ("tasks.listed", "tasks/list", setting("result tasks", []), OLD),
    ("tasks.cancel", "tasks/cancel", setting("result status", "working"), OLD),
    ("tasks.final-status", "tasks/list", setting("result tasks 0 status", "failed"), OLD),
    ("lists.cache-scope", '"cursor": ""', setting("result cacheScope", "private")),
    ("refuses-an-answer", '"accept"', refusing(-32603)),
    (
        "builds-a-uri",
        '"who": ',
        setting("result messages 0 content", LINK | {"uri": "world/notes.txt"}),
    ),
    ("hangs-in-a-resource", '"note://1"', hanging),
    ("fails-everywhere", "no-such-method", refusing(-32603), [MODERN, *LEGACY]),
    (
        "own-data",
        CALL,
        setting("result structuredContent", {"sum": 3, "uri": "a b", "_meta": {"_": 1}}),
    ),
    (
        "sound-headers",
        "tools/list",
        with_headers(a=header("A"), b={"properties": {"c": header("C", "integer")}}),
    ),
    ("hangs", "resources/list", hanging, OLD),
    ("exits", "resources/list", exiting, OLD),
    ("crashes", "resources/list", crashing, OLD),
    ("floods", "resources/list", flooding(LOG_LINE), OLD),
    ("floods-one-line", "resources/list", flooding(b"x" * 1000), OLD),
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


@overriding("utilities.subscribed-only:unrequested", "answer")
def announce_prompts_to_any_subscriber(server, original, request):
    if request["method"] == "subscriptions/listen":
        server.subscription = {"_meta": {f"{META}subscriptionId": request["id"]}}
    elif request["method"] == "tools/call" and hasattr(server, "subscription"):
        server.notify("prompts/list_changed", vars(server).pop("subscription"))
    return original(request)


overriding("cancellation.running", "cancel")(exiting)


@overriding("cancellation.silence", "wait")
def report_on_after_a_cancellation(server, original, request):
    original(request)
    tick = 1000
    while server.stops[request["id"]].is_set():
        server.report(request["params"], tick := tick + 1)
        time.sleep(TICK_SECONDS)


@overriding("cancellation.silence-legacy", "cancel", OLD)
def answer_a_cancellation(server, original, request_id):
    original(request_id)
    server.emit({"jsonrpc": "2.0", "id": request_id, "error": RpcError(0).error})


@overriding("one-thing-at-a-time", "answer")
def finish_before_reading_on(server, original, request):
    if request.get("params", {}).get("name") == "wait":
        time.sleep(0.6)
        return SoundServer.answer(server, request)
    return original(request)


overriding("input.undeclared", "can_ask")(lambda *_: True)
overriding("input.altered-state", "verify")(lambda *_: None)


@overriding("input.undeclared:remembered", "can_ask")
def remember_capabilities(server, original, params):
    server.could_ask = original(params) or getattr(server, "could_ask", False)
    return server.could_ask


@overriding("input.shape:repeated-key", "write")
def repeat_a_key(_, original, data):
    original(data.replace(b'"inputRequests": {', b'"inputRequests": {"form": {}, '))


@overriding("input.shape:legacy", "ask_first", OLD)
def ask_without_a_message(_, original, request, form):
    original(request, form | {"message": None})


@overriding("input.other-modes", "call_tool", OLD)
def break_for_a_client_with_urls(server, original, params):
    if "url" in server.client.get("elicitation", {}):
        raise RpcError(-32603)
    return original(params)


@overriding("asks-in-a-prompt", "answer", OLD)
def need_elicitation_for_a_prompt(server, original, request):
    if request.get("params", {}).get("arguments", {}).get("who"):
        if "elicitation" in server.client:
            return server.ask_first(request, FORM)
        return refusing(-32603)(server, request, None)
    return original(request)


@overriding("prompts.works", "list_prompts")
def list_a_broken_prompt_after_a_choosy_one(server, original, params):
    def fail(_):
        raise RpcError(-32603)

    server.methods["prompts/get"] = fail
    return {"prompts": [*original(params)["prompts"], {"name": "plain"}]}


@overriding("refuses-a-legacy-answer", "ask_first", OLD)
def raise_for_any_answer(server, original, request, form):
    original(request, form)
    for task in server.tasks.values():
        task["status"] = "failed"
    (request_id,) = server.on_response
    server.on_response[request_id] = lambda: refusing(-32603)(server, request, None)


@overriding("refuses-a-sample", "ask_in_rounds")
def ask_for_a_sample_too(_, original, params):
    if "inputResponses" in params:
        raise RpcError(-32603)
    result = original(params)
    sample = UNANSWERED | {"params": {"messages": [], "maxTokens": 9}}
    return result | {"inputRequests": result["inputRequests"] | {"sample": sample}}


@overriding("needs-a-url", "answer", OLD)
def need_url_mode(server, original, request):
    if request.get("params", {}).get("name") != "ask":
        return original(request)
    if "url" in server.client.get("elicitation", {}):
        return server.ask_first(request, URL_FORM | {"elicitationId": "e"})
    return refusing(-32603)(server, request, None)


@overriding("serves-any-uri", "dispatch")
def serve_any_uri(server, original, method, params):
    template = {"name": "any", "uriTemplate": "{scheme}://{+path}"}
    server.methods["resources/templates/list"] = lambda _: {"resourceTemplates": [template]}
    return original(method, params | {"uri": "note://1"})


@overriding("lists-by-client", "list_tools", OLD)
def hide_a_tool_from_a_plain_client(server, original, params):
    page = original(params)
    return page | {"tools": [t for t in page["tools"] if server.client or t["name"] != "ask"]}


@overriding("lists-after-a-call", "dispatch", OLD)
def hide_a_tool_until_a_call(server, original, method, params):
    result = original(method, params)
    if method == "initialize":
        result["capabilities"]["tools"] = {"listChanged": True}
    elif method == "tools/call":
        server.called = True
    elif method == "tools/list" and not hasattr(server, "called"):
        result["tools"] = [tool for tool in result["tools"] if tool["name"] != "ask"]
    return result


@overriding("tasks.undeclared:in-a-call", "answer", OLD)
def refuse_tasks_that_were_not_declared(server, _, request):
    if request["method"] == "initialize":
        server.methods["initialize"] = lambda params: SoundServer.initialize(server, params)
    elif request["method"] == "tools/call" and "task" in request["params"]:
        return refusing(-32603)(server, request, None)
    return SoundServer.answer(server, request)


@overriding("tasks.create:same-id", "new_id", OLD)
def reuse_an_id(*_):
    return "only"


@overriding("tasks.result", "task_result", OLD)
def answer_while_working(server, _, params):
    return DONE | {"_meta": server.relate(server.get_task(params))}


overriding("tasks.related:unnamed", "relate", OLD)(lambda *_: {})


@overriding("lists.same-everywhere", "list_tools")
def name_a_tool_after_the_process(_, original, params):
    page = original(params)
    page["tools"][-1]["name"] = f"tool_{os.getpid()}"
    return page


@overriding("lists.same-everywhere:second-time", "list_resources")
def list_resources_once(server, original, params):
    server.listings = getattr(server, "listings", 0) + 1
    return original(params) if server.listings == 1 else {"resources": []}


@overriding("lists.same-everywhere:after-a-call", "dispatch")
def withdraw_prompts_after_a_call(server, original, method, params):
    if method == "tools/call":
        server.methods["prompts/list"] = lambda _: {"prompts": []}
    return original(method, params)


@overriding("leaves-a-file-at-each-start", "list_resources")
def list_a_growing_folder(*_):
    from pathlib import Path  # Too slow to import for each of the other faults.

    (Path.home() / str(os.getpid())).touch()
    return {"resources": [{"name": "log", "uri": path.as_uri()} for path in Path.home().iterdir()]}


@overriding("garbles", "emit", BOTH_ERAS)
def put_wrong_values_anywhere(_, original, message):
    import random  # Too slow to import for each of the other faults.

    dice = random.Random(os.environ["SEED"] + json.dumps(message))
    wrong = [None, True, -1, 1.5, "", "x", [], [[]], [{}], {}, {"type": []}]

    def garble(value):
        if dice.random() < 0.08:
            return dice.choice(wrong)
        if isinstance(value, dict):
            return {key: garble(each) for key, each in value.items()}
        return list(map(garble, value)) if isinstance(value, list) else value

    if isinstance(message, dict) and "capabilities" not in message.get("result", {}):
        parts = [key for key in ("result", "error", "params") if key in message]
        message = message | {key: garble(message[key]) for key in parts}
    original(message)


def main():
    name, *revisions = sys.argv[1:]
    if name in ("none", "no-tasks"):
        server_class = WorkingServer if name == "none" else SoundServer
        usual_revisions = BOTH_ERAS
    else:
        method, override, usual_revisions = FAULTS[name]
        server_class = type("BrokenServer", (WorkingServer,), {method: override})
    server_class(revisions or usual_revisions).serve()
