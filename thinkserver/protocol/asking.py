"""What a handler can ask of the client, over the two mechanisms that the eras have.

Under 2026-07-28 the server keeps nothing between the rounds of a request, so the questions and
answers travel through the client. See the specification's "Multi Round-Trip Requests".
"""

import time
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, ClassVar, Literal

import msgspec

from thinkserver.lenient import json_text
from thinkserver.protocol.call import Call, InputRequired, RefusedError, ToolError
from thinkserver.protocol.content import JsonObject, present
from thinkserver.protocol.revisions import MISSING_CAPABILITY
from thinkserver.protocol.schema import schema_of
from thinkserver.protocol.sealing import Seal
from thinkserver.wire.messages import INVALID_PARAMS, RpcError

_LIFETIME_SECONDS = 3600


class _ElicitResult(msgspec.Struct):
    action: Literal["accept", "decline", "cancel"]
    content: dict[str, Any] | None = None


class _SampleResult(msgspec.Struct):
    role: str
    content: dict[str, Any] | list[dict[str, Any]]
    model: str


class _RootsResult(msgspec.Struct):
    roots: list[dict[str, Any]]


class Elicit(msgspec.Struct, frozen=True):
    """Ask the user to fill in a form: a flat Struct, or a JSON Schema.

    The answer has `action` (accept, decline or cancel) and, when accepted, `content`.
    """

    message: str
    form: type[msgspec.Struct] | JsonObject

    _method: ClassVar[str] = "elicitation/create"
    _capability: ClassVar[str] = "elicitation"
    _answer: ClassVar[type] = _ElicitResult


class Sample(msgspec.Struct, frozen=True):
    """Ask the client's model. The answer has `role`, `content` and `model`."""

    prompt: str
    max_tokens: int
    system_prompt: str | None = None

    _method: ClassVar[str] = "sampling/createMessage"
    _capability: ClassVar[str] = "sampling"
    _answer: ClassVar[type] = _SampleResult


class ListRoots(msgspec.Struct, frozen=True):
    """Ask which folders the client works in. The answer has `roots`."""

    _method: ClassVar[str] = "roots/list"
    _capability: ClassVar[str] = "roots"
    _answer: ClassVar[type] = _RootsResult


Question = Elicit | Sample | ListRoots


class _RequestState(msgspec.Struct):
    """Questions are known by a digest of their name and content."""

    asked: list[str] = []
    """In the last round."""
    answers: JsonObject = {}
    """From the rounds before it."""
    expires: int = msgspec.field(default_factory=lambda: int(time.time()) + _LIFETIME_SECONDS)


class _Retry(msgspec.Struct, rename="camel"):
    input_responses: dict[str, Any] = {}
    request_state: str | None = None


def can_ask(call: Call, question: Question) -> bool:
    capability = question._capability
    declared = call.client_capabilities.get(capability)
    if capability == "elicitation" and isinstance(declared, dict):
        if not call.revision.multiple_choice and _has_multiple_choice(question):
            return False
        # An empty object means forms; otherwise it lists the modes that the client has.
        return call.revision.elicitation and ("form" in declared or "url" not in declared)
    return isinstance(declared, dict)


async def ask(call: Call, questions: Mapping[str, Question]) -> JsonObject:
    missing: JsonObject = {q._capability: {} for q in questions.values() if not can_ask(call, q)}
    if missing:
        message = f"This needs a client that supports {' and '.join(missing)}"
        if not call.revision.multiple_choice and any(map(_has_multiple_choice, questions.values())):
            message += " with multiple choice, which came with MCP 2025-11-25"
        if call.revision.modern:
            raise RpcError(MISSING_CAPABILITY, message, {"requiredCapabilities": missing})
        raise RefusedError(message)
    if call.revision.modern:
        return _answers_from_retry(call, questions)
    return {name: await _request(call, question) for name, question in questions.items()}


def _answers_from_retry(call: Call, questions: Mapping[str, Question]) -> JsonObject:
    """An answer counts only for the very question that the client was shown."""
    retry = call.read(_Retry)
    subject = [call.params.get(key) or None for key in ("name", "uri", "arguments")]
    seal = Seal(call.state_key, [call.request.method, *subject], call.channel.identity)
    state = _unseal(seal, retry.request_state)
    digests = {name: _digest(name, question) for name, question in questions.items()}
    for name, digest in digests.items():
        if digest in state.answers:  # an answer once given cannot be changed
            call.answers[digest] = state.answers[digest]
        elif name in retry.input_responses and (digest in state.asked or not retry.request_state):
            try:
                _check_answer(questions[name], answer := retry.input_responses[name])
            except msgspec.ValidationError as error:
                raise RpcError(INVALID_PARAMS, f"Invalid inputResponses.{name}: {error}") from None
            if retry.request_state:  # without it, nothing says which question was answered
                call.answers[digest] = answer
    if unanswered := [name for name in questions if digests[name] not in call.answers]:
        state = _RequestState([digests[name] for name in unanswered], call.answers)
        requests = {name: _as_request(questions[name]) for name in unanswered}
        raise InputRequired(requests, seal.wrap(state))
    return {name: call.answers[digest] for name, digest in digests.items()}


def _digest(name: str, question: Question) -> str:
    return sha256(msgspec.json.encode([name, _as_request(question)], order="sorted")).hexdigest()


async def _request(call: Call, question: Question) -> Any:
    request = _as_request(question)
    try:
        response = await call.channel.request(request["method"], request["params"])
        if not response.result:
            raise ToolError(f"The client refused {request['method']}")
        answer = json_text.decode(bytes(response.result))
        _check_answer(question, answer)
    except (ConnectionError, msgspec.DecodeError) as error:
        raise ToolError(f"No usable answer to {request['method']}: {error}") from None
    return answer


def _has_multiple_choice(question: Question) -> bool:
    fields = _as_request(question)["params"].get("requestedSchema", {}).get("properties", {})
    return any(field.get("type") == "array" for field in fields.values())


def _as_request(question: Question) -> JsonObject:
    params: JsonObject = {}
    if isinstance(question, Elicit):
        form = question.form
        schema = form if isinstance(form, dict) else schema_of(form, "form")
        params = {"message": question.message, "requestedSchema": schema}
    elif isinstance(question, Sample):
        params = present(
            messages=[{"role": "user", "content": {"type": "text", "text": question.prompt}}],
            maxTokens=question.max_tokens,
            systemPrompt=question.system_prompt,
        )
    return {"method": question._method, "params": params}


def _check_answer(question: Question, answer: object) -> None:
    """Raises `msgspec.ValidationError` unless `answer` is an answer to `question`."""
    result: object = msgspec.convert(answer, question._answer)
    accepted = isinstance(result, _ElicitResult) and result.action == "accept"
    if accepted and isinstance(question, Elicit) and not isinstance(question.form, dict):
        msgspec.convert(getattr(result, "content", None) or {}, question.form)


def _unseal(seal: Seal, sealed: str | None) -> _RequestState:
    state = seal.unwrap(sealed, _RequestState) if sealed else _RequestState()
    if state is None:
        raise RpcError(INVALID_PARAMS, "requestState was not issued here for this request and user")
    if state.expires < time.time():
        raise RpcError(INVALID_PARAMS, "requestState has expired; send the request afresh")
    return state
