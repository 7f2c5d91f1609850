"""Tasks: calls whose results are fetched later, which only one revision has in its core."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..calls import answered, given_calls, task_support
from ..clients import ACCEPTING
from ..errors import NotApplicableError, ViolationError
from ..protocol import (
    ELICIT,
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    RELATED_TASK_KEY,
    SAMPLE,
    TASK_REVISION,
    TASK_STATUS,
    UNKNOWN_TOOL,
    JsonObject,
    as_array,
    as_object,
)
from ..registry import Level, ProbeFunction, audit, probe
from ..session import Server, Session, ToolCall
from ..transcript import Received, Sent, Transcript

_PAGE = "basic/utilities/tasks"
_TOOL_TASKS = "tasks.requests.tools.call"
_AS_TASK = {"task": {"ttl": 600_000}}
_UNKNOWN_TASK = {"taskId": "conformance-no-such-task"}
_FINAL = ("completed", "failed", "cancelled")


@dataclass(frozen=True)
class _Life:
    """One task, from its creation to its result."""

    call: ToolCall
    created: Sent
    # Empty if the server does not list tasks.
    pages: list[Sent]
    got: Sent
    questions: list[Received]
    result: Sent
    got_afterwards: Sent

    @property
    def task_id(self) -> object:
        return _reference(self.created)["taskId"]


def _probe(
    name: str, anchor: str, capability: str | None = _TOOL_TASKS, level: Level = Level.MUST
) -> Callable[[ProbeFunction], None]:
    section = f"{_PAGE}#{anchor}"
    return probe(f"tasks.{name}", level, section, revisions=(TASK_REVISION,), capability=capability)


# The server's rule is a MUST, but only a client that breaks a MUST of its own can see it broken.
@_probe("undeclared", "task-support-and-handling", None, Level.SHOULD)
def undeclared(session: Session) -> None:
    """A `task` field is ignored in a request for which the server declares no tasks."""
    requests: dict[str, JsonObject] = {session.typical_request()["method"]: {}}
    if session.declares("tools") and not session.declares(_TOOL_TASKS):
        requests["tools/call"] = UNKNOWN_TOOL
    for method, params in requests.items():
        usual, sent = session.request(method, params), session.request(method, params | _AS_TASK)
        is_usual = sent.error.get("code") == usual.error.get("code") and not sent.created_task
        sent.expect(is_usual, "the reply that it gets without the task field")


@_probe("required", "tool-level-negotiation")
def required(session: Session) -> None:
    """A tool that requires a task refuses a plain call with -32601."""
    plain = [each for each in answered(session) if task_support(session, each.call) == "required"]
    if not plain:
        raise NotApplicableError("no --call requires a task")
    for each in plain:
        # The page's section on errors allows -32600 for the same case.
        each.last.expect_error(METHOD_NOT_FOUND, INVALID_REQUEST)


@_probe("unknown", "protocol-errors")
def unknown(session: Session) -> None:
    """An unknown task, or an unknown cursor in `tasks/list`, gets -32602."""
    session.request("tasks/get", _UNKNOWN_TASK).expect_error(INVALID_PARAMS)
    session.request("tasks/result", _UNKNOWN_TASK).expect_error(INVALID_PARAMS)
    if session.declares("tasks.cancel"):
        session.request("tasks/cancel", _UNKNOWN_TASK).expect_error(INVALID_PARAMS)
    if session.declares("tasks.list"):
        session.request("tasks/list", {"cursor": "no such cursor"}).expect_error(INVALID_PARAMS)


@_probe("create", "result-retrieval")
def create(session: Session) -> None:
    """A `--call` made as a task gets a task that is `working` and has an id of its own."""
    # Each is followed first, or one that is left running might seem to ask for another's input.
    for life in [_life(session, call) for call in _task_calls(session)]:
        first, second = life.created, _create(session, life.call)
        for created in (first, second):
            is_working = as_object(created.result["task"]).get("status") == "working"
            created.expect(is_working, "the status working", f"{_PAGE}#task-status-lifecycle")
        is_new = _reference(second) != _reference(first)
        second.expect(is_new, "an id that no other task has", f"{_PAGE}#task-id-requirements")


@_probe("result", "result-retrieval")
def result(session: Session) -> None:
    """`tasks/result` waits for the task to end, and agrees with its status."""
    for life in _lives(session):
        # A task may be deleted at any time after its end.
        if status := life.got_afterwards.result.get("status"):
            life.result.expect(status in _FINAL, f"no reply while the task is still {status}")
            life.result.expect(
                life.result.succeeded or status != "completed", "a result, since the task completed"
            )
        life.result.expect_served()


@_probe("related", "associating-task-related-messages")
def related(session: Session) -> None:
    """A task's result and requests name it in `_meta`; in `tasks/get`, only `taskId` counts."""
    expected = f"_meta to name the task under {RELATED_TASK_KEY}"
    for life in _lives(session):
        if life.result.succeeded:
            named = _related_task(as_object(life.result.result.get("_meta")))
            life.result.expect(named == life.task_id, expected)
        for question in life.questions:
            if _related_task(question.meta) != life.task_id:
                raise question.violation(expected)
        connection = session.connect(ACCEPTING)
        reference = _reference(_create(session, life.call))
        sent = connection.request("tasks/get", reference, {RELATED_TASK_KEY: _UNKNOWN_TASK})
        sent.expect(sent.result.get("taskId") == reference["taskId"], "the task that taskId names")


@_probe("listed", "task-listing", "tasks.list")
def listed(session: Session) -> None:
    """A task that `tasks/get` finds is in `tasks/list`."""
    for life in _lives(session):
        tasks = (as_object(t) for page in life.pages for t in as_array(page.result.get("tasks")))
        is_listed = any(task.get("taskId") == life.task_id for task in tasks)
        life.pages[-1].expect(is_listed or not life.got.succeeded, "the task that was just created")


@_probe("cancel", "task-cancellation", "tasks.cancel")
def cancel(session: Session) -> None:
    """`tasks/cancel` leaves a task `cancelled`, and gets -32602 for one that has ended."""
    for life in _lives(session):
        connection = session.connect(ACCEPTING)
        reference = _reference(_create(session, life.call))
        sent = connection.request("tasks/cancel", reference)
        status = connection.request("tasks/get", reference).result.get("status", "cancelled")
        if sent.succeeded:
            sent.expect(sent.result.get("status") == "cancelled", "the status cancelled")
            sent = connection.request("tasks/cancel", reference)
        else:
            sent.expect(status in _FINAL, "the running task to be cancelled")
        sent.expect_error(INVALID_PARAMS)


@audit(
    "tasks.final-status", Level.MUST, f"{_PAGE}#task-status-lifecycle", revisions=(TASK_REVISION,)
)
def final_status(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """A task that has completed, failed or been cancelled keeps that status."""
    if not any(sent.created_task for sent in transcript.sent):
        raise NotApplicableError("no task was created")
    ended: dict[str, tuple[object, Received]] = {}
    for received in transcript.received:
        for task_id, status in _statuses(received):
            if task_id in ended:
                final, announcement = ended[task_id]
                # A reply may have been composed before a notification that overtook it.
                may_be_stale = status not in _FINAL and received.cause in announcement.pending
                if status != final and not may_be_stale:
                    yield received.violation(f"the task to stay {final}")
            elif status in _FINAL:
                ended[task_id] = status, received


def ended_tasks(received: Received) -> list[str]:
    """The ids of the tasks that this message shows to have ended."""
    return [task_id for task_id, status in _statuses(received) if status in _FINAL]


def _statuses(received: Received) -> Iterator[tuple[str, object]]:
    tasks: list[object] = []
    if received.method == TASK_STATUS:
        tasks = [received.params]
    elif received.cause and received.cause.method in ("tasks/get", "tasks/cancel"):
        tasks = [received.cause.result]
    elif received.cause and received.cause.method == "tasks/list":
        tasks = as_array(received.cause.result.get("tasks"))
    for task in map(as_object, tasks):
        if "taskId" in task:
            yield str(task["taskId"]), task.get("status")


def _task_calls(session: Session) -> list[ToolCall]:
    calls = [
        c for c in given_calls(session) if task_support(session, c) in ("optional", "required")
    ]
    if not calls:
        raise NotApplicableError("no --call can be a task")
    return calls


def _lives(session: Session) -> list[_Life]:
    """The tasks that could be followed to their end. tasks.create reports the others."""
    lives = []
    for call in _task_calls(session):
        with contextlib.suppress(ViolationError, NotApplicableError):
            lives.append(_life(session, call))
    if not lives:
        raise NotApplicableError("no task ran to its end")
    return lives


def _life(session: Session, call: ToolCall) -> _Life:
    return session.once((call, "task"), lambda: _follow(session, call))


def _follow(session: Session, call: ToolCall) -> _Life:
    connection = session.connect(ACCEPTING)
    created = _create(session, call)
    start = connection.transcript.received.index(created.replies[0])
    reference = _reference(created)
    pages = connection.pages("tasks/list") if session.declares("tasks.list") else []
    got = connection.request("tasks/get", reference)
    outcome = connection.work("tasks/result", reference)
    asked = [each for each in connection.transcript.received[start:] if each.asks_for_input]
    # A task may ask before its result is asked for.
    outcome.guessed |= created.guessed or bool(asked)
    # A server may ask for roots on its own account, but hardly for a form or a sample.
    questions = [each for each in asked if each.method in (ELICIT, SAMPLE)]
    afterwards = connection.request("tasks/get", reference)
    return _Life(call, created, pages, got, questions, outcome, afterwards)


def _create(session: Session, call: ToolCall) -> Sent:
    sent = session.connect(ACCEPTING).work("tools/call", call.params | _AS_TASK)
    sent.expect_served()
    if not sent.completed:
        raise NotApplicableError(f"the server refused {call.name} as a task")
    sent.expect(sent.created_task, "a task")
    return sent


def _reference(created: Sent) -> JsonObject:
    return {"taskId": as_object(created.result["task"]).get("taskId")}


def _related_task(meta: JsonObject) -> object:
    return as_object(meta.get(RELATED_TASK_KEY)).get("taskId")
