"""The sound server with three tools that cannot answer at once.

`wait` takes its time, `ask` needs the client's input, and `later` runs as a task.
"""

import itertools
import threading

from tests.harness.sound_server import META, RpcError, SoundServer, text, tool

TASK_REVISION = "2025-11-25"
RELATED = f"{META}related-task"
DONE = {"content": [text('{"sum": 0}')], "structuredContent": {"sum": 0}}
FIELDS = {
    "sure": {"type": "boolean"},
    "size": {"type": "integer", "minimum": 3},
    "colour": {"type": "string", "oneOf": [{"const": "red", "title": "Red"}]},
}
FORM = {
    "message": "Go on?",
    "requestedSchema": {"type": "object", "properties": FIELDS, "required": list(FIELDS)},
}
FILLED = {"sure": False, "size": 3, "colour": "red"}
STATE = "signed-state"
TICK_SECONDS = 0.05


class WorkingServer(SoundServer):
    def __init__(self, revisions):
        super().__init__(revisions)
        self.client = {}
        self.ids = itertools.count(1)
        self.on_response = {}
        self.stops = {}
        self.tasks = {}
        self.methods |= {
            "tasks/get": self.get_task,
            "tasks/list": self.list_tasks,
            "tasks/result": self.task_result,
            "tasks/cancel": self.cancel_task,
        }

    def initialize(self, params):
        self.client = params["capabilities"]
        result = super().initialize(params)
        if self.agreed == TASK_REVISION:
            tasks = {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}
            result["capabilities"] = result["capabilities"] | {"tasks": tasks}
        return result

    def list_tools(self, params):
        page = super().list_tools(params)
        if "cursor" in params:
            later = tool("later") | {"execution": {"taskSupport": "required"}}
            page["tools"] += [tool("wait"), tool("ask"), later]
        return page

    def reply_to(self, message):
        if isinstance(message, dict) and "result" in message:
            return self.on_response.pop(message["id"], lambda: None)()
        return super().reply_to(message)

    def answer(self, request):
        method, params = request["method"], request.get("params", {})
        if method == "notifications/cancelled":
            return self.cancel(params["requestId"])
        if params.get("name") == "wait" and isinstance(params["arguments"]["numbers"], list):
            self.stops[request["id"]] = threading.Event()
            return threading.Thread(target=self.wait, args=[request], daemon=True).start()
        if "elicitation" in self.client and params.get("name") == "ask":
            return self.ask_first(request, FORM)
        if method == "tasks/result" and params["taskId"] in self.tasks:
            return self.ask_first(request, FORM | {"_meta": self.relate(params)})
        return super().answer(request)

    def call_tool(self, params):
        name = params.get("name")
        if name not in ("wait", "ask", "later"):
            return super().call_tool(params)
        self.validate(params["arguments"])
        if name == "later" and self.agreed == TASK_REVISION:
            return self.create_task(params)
        if name == "ask" and not self.agreed:
            return self.ask_in_rounds(params)
        if name == "ask" and "elicitation" not in self.client:
            raise RpcError(-32603)
        return DONE

    # Slow work: `numbers` holds how many ticks it takes, and whether each reports progress.

    def wait(self, request):
        ticks, reports = request["params"]["arguments"]["numbers"]
        for tick in range(ticks):
            if self.stops[request["id"]].wait(TICK_SECONDS):
                return
            if reports:
                self.report(request["params"], tick)
        self.emit(SoundServer.answer(self, request))

    def cancel(self, request_id):
        if request_id in self.stops:
            self.stops[request_id].set()

    # Input

    def ask_first(self, request, form):
        request_id = self.new_id()
        self.on_response[request_id] = lambda: SoundServer.answer(self, request)
        self.emit(
            {"jsonrpc": "2.0", "id": request_id, "method": "elicitation/create", "params": form}
        )

    def new_id(self):
        return f"id-{next(self.ids)}"

    def can_ask(self, params):
        return "elicitation" in params["_meta"][f"{META}clientCapabilities"]

    def ask_in_rounds(self, params):
        if not self.can_ask(params):
            raise RpcError(-32021, data={"requiredCapabilities": {"elicitation": {}}})
        if "inputResponses" not in params:
            requests = {"form": {"method": "elicitation/create", "params": FORM}}
            return {
                "resultType": "input_required",
                "inputRequests": requests,
                "requestState": STATE,
            }
        self.verify(params.get("requestState"))
        if params["inputResponses"]["form"].get("content", FILLED) != FILLED:
            raise RpcError(-32602)
        return DONE

    def verify(self, state):
        if state != STATE:
            raise RpcError(-32602)

    # Tasks. One ends when its result is asked for.

    def create_task(self, params):
        if "task" not in params:
            raise RpcError(-32601)
        times = dict.fromkeys(("createdAt", "lastUpdatedAt"), "2000-01-01T00:00:00Z")
        task = {"taskId": self.new_id(), "status": "working", "ttl": None, **times}
        self.tasks[task["taskId"]] = task
        self.task_call = params
        return {"task": task}

    def get_task(self, params):
        if params["taskId"] not in self.tasks:
            raise RpcError(-32602)
        return self.tasks[params["taskId"]]

    def list_tasks(self, params):
        if "cursor" in params:
            raise RpcError(-32602)
        return {"tasks": list(self.tasks.values())}

    def task_result(self, params):
        task = self.get_task(params)
        self.report(self.task_call, 1)
        task["status"] = "completed"
        return DONE | {"_meta": self.relate(params)}

    def relate(self, params):
        return {RELATED: {"taskId": params["taskId"]}}

    def cancel_task(self, params):
        task = self.get_task(params)
        if task["status"] != "working":
            raise RpcError(-32602)
        task["status"] = "cancelled"
        return task
