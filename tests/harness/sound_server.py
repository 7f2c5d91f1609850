"""A small server of both eras that passes every check that applies to it."""

import json
import sys

MODERN = "2026-07-28"
LEGACY = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
META = "io.modelcontextprotocol/"
INFO = {"name": "sample", "version": "1"}
CAPABILITIES = {name: {} for name in ("tools", "prompts", "resources", "completions", "logging")}
HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


class RpcError(Exception):
    def __init__(self, code, **fields):
        self.error = {"code": code, "message": "Refused", **fields}


def tool(name):
    numbers = {"type": "array", "items": {"type": "integer"}}
    return {
        "name": name,
        "description": "Adds numbers.",
        "inputSchema": {"type": "object", "properties": {"numbers": numbers}},
        "outputSchema": {
            "type": "object",
            "properties": {"sum": {"type": "integer"}},
            "required": ["sum"],
        },
        "annotations": dict.fromkeys(HINTS, False),
    }


def text(content):
    return {"type": "text", "text": content}


class SoundServer:
    def __init__(self, revisions):
        self.revisions = revisions
        self.agreed = None
        self.framed = False
        self.methods = {
            "initialize": self.initialize,
            "server/discover": self.discover,
            "ping": lambda _: {},
            "tools/list": self.list_tools,
            "tools/call": self.call_tool,
            "prompts/list": self.list_prompts,
            "prompts/get": self.get_prompt,
            "resources/list": self.list_resources,
            "resources/templates/list": lambda _: {
                "resourceTemplates": [{"name": "note", "uriTemplate": "note://{number}"}]
            },
            "resources/read": self.read_resource,
            "completion/complete": self.complete,
            "logging/setLevel": self.set_level,
        }

    def serve(self):
        while line := sys.stdin.buffer.readline():
            self.framed = line.startswith(b"Content-Length:")
            if self.framed:
                sys.stdin.buffer.readline()
                line = sys.stdin.buffer.read(int(line.partition(b":")[2]))
            self.receive(line)

    def receive(self, line):
        try:
            message = json.loads(line.decode())
        except ValueError:
            self.emit({"jsonrpc": "2.0", "id": None, "error": RpcError(-32700).error})
            return
        if isinstance(message, list) and message and self.agreed == "2025-03-26":
            self.emit([self.reply_to(member) for member in message])
        elif reply := self.reply_to(message):
            self.emit(reply)

    def emit(self, message):
        body = json.dumps(message, ensure_ascii=False).encode()
        self.write(self.header(body) + body if self.framed else body + b"\n")

    def header(self, body):
        return b"Content-Length: %d\r\n\r\n" % len(body)

    def write(self, data):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def notify(self, method, params):
        self.emit({"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params})

    def reply_to(self, message):
        if isinstance(message, dict) and "error" in message:
            return None
        if not (
            isinstance(message, dict)
            and message.get("jsonrpc") == "2.0"
            and isinstance(message.get("method"), str)
            and isinstance(message.get("params", {}), dict)
        ):
            return {"jsonrpc": "2.0", "error": RpcError(-32600).error}
        return self.answer(message)

    def answer(self, request):
        """The reply to a valid message, or None."""
        if "id" not in request:
            return None
        if request["method"] == "subscriptions/listen":
            meta = {f"{META}subscriptionId": request["id"]}
            self.notify("subscriptions/acknowledged", {"_meta": meta, "notifications": {}})
            return None
        try:
            outcome = {"result": self.dispatch(request["method"], request.get("params", {}))}
        except RpcError as refusal:
            outcome = {"error": refusal.error}
        return {"jsonrpc": "2.0", "id": request["id"], **outcome}

    def dispatch(self, method, params):
        modern_fields = {}
        if MODERN in self.revisions and not self.agreed and method != "initialize":
            self.check_meta(params.get("_meta", {}))
            modern_fields = {
                "resultType": "complete",
                "ttlMs": 0,
                "cacheScope": "public",
                "_meta": {f"{META}serverInfo": INFO},
            }
        if method not in self.methods:
            raise RpcError(-32601)
        return modern_fields | self.methods[method](params)

    def check_meta(self, meta):
        if not meta.keys() >= {f"{META}protocolVersion", f"{META}clientCapabilities"}:
            raise RpcError(-32602)
        if meta[f"{META}protocolVersion"] != MODERN:
            raise self.unsupported(meta[f"{META}protocolVersion"])

    def unsupported(self, version):
        return RpcError(-32022, data={"supported": self.revisions, "requested": version})

    def initialize(self, params):
        asked = params["protocolVersion"]
        legacy = [revision for revision in self.revisions if revision in LEGACY]
        if not legacy:
            raise self.unsupported(asked)
        self.agreed = asked if asked in legacy else max(legacy)
        return {"protocolVersion": self.agreed, "capabilities": CAPABILITIES, "serverInfo": INFO}

    def discover(self, _):
        if MODERN not in self.revisions:
            raise RpcError(-32601)
        return {"supportedVersions": self.revisions, "capabilities": CAPABILITIES}

    def list_tools(self, params):
        if "cursor" not in params:
            return {"tools": [tool("add"), tool("sum")], "nextCursor": ""}
        if params["cursor"] != "":
            raise RpcError(-32602)
        return {"tools": [tool("total")]}

    def call_tool(self, params):
        if params.get("name") != "add":
            raise RpcError(-32602)
        self.validate(params["arguments"])
        for step in (1, 2):
            self.report(params, step)
        if f"{META}logLevel" in params["_meta"]:
            self.notify("message", {"level": "info", "data": "Adding"})
        answer = {"sum": sum(params["arguments"]["numbers"])}
        return {"content": [text(json.dumps(answer))], "structuredContent": answer}

    def validate(self, arguments):
        if not isinstance(arguments.get("numbers"), list):
            raise RpcError(-32602)

    def report(self, params, progress):
        token = params["_meta"]["progressToken"]
        self.notify("progress", {"progressToken": token, "progress": progress})

    def list_prompts(self, _):
        return {"prompts": [{"name": "greet", "arguments": [{"name": "who", "required": True}]}]}

    def complete(self, params):
        if not isinstance(params["ref"], dict):
            raise RpcError(-32602)
        return {"completion": {"values": ["world"]}}

    def list_resources(self, _):
        return {"resources": [{"name": "note", "uri": "note://1"}]}

    def get_prompt(self, params):
        if params["name"] != "greet" or "who" not in params["arguments"]:
            raise RpcError(-32602)
        return {"messages": [{"role": "user", "content": text("Hello")}]}

    def read_resource(self, params):
        if params["uri"] != "note://1":
            raise RpcError(-32002 if self.agreed else -32602)
        return {"contents": [{"uri": params["uri"], "text": "A note"}]}

    def set_level(self, params):
        if params["level"] != "debug":
            raise RpcError(-32602)
        return {}
