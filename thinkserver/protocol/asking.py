"""One way for a handler to ask the client, over the two mechanisms that the eras have."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import msgspec

from thinkserver.lenient import json_text
from thinkserver.protocol import request_state
from thinkserver.protocol.call import Call, InputRequired
from thinkserver.protocol.content import JsonObject
from thinkserver.protocol.errors import RefusedError, ToolError
from thinkserver.protocol.questions import (
    Question,
    as_request,
    capability_for,
    check_answer,
    has_multiple_choice,
)
from thinkserver.protocol.revisions import MISSING_CAPABILITY
from thinkserver.wire.messages import INVALID_PARAMS, RpcError


class _Retry(msgspec.Struct, rename="camel"):
    input_responses: dict[str, Any] = {}
    request_state: str | None = None


def can_ask(call: Call, question: Question) -> bool:
    capability = capability_for(question)
    declared = call.client_capabilities.get(capability)
    if capability == "elicitation" and isinstance(declared, dict):
        if not call.revision.multiple_choice and has_multiple_choice(question):
            return False
        # An empty object means forms; otherwise it lists the modes that the client has.
        return call.revision.elicitation and ("form" in declared or "url" not in declared)
    return isinstance(declared, dict)


async def ask(call: Call, questions: Mapping[str, Question]) -> JsonObject:
    missing: JsonObject = {
        capability_for(q): {} for q in questions.values() if not can_ask(call, q)
    }
    if missing:
        message = f"This needs a client that supports {' and '.join(missing)}"
        if not call.revision.multiple_choice and any(map(has_multiple_choice, questions.values())):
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
    state = request_state.unseal(call, retry.request_state)
    digests = {name: _digest(name, question) for name, question in questions.items()}
    for name, digest in digests.items():
        if digest in state.answers:  # an answer once given cannot be changed
            call.answers[digest] = state.answers[digest]
        elif name in retry.input_responses and (digest in state.asked or not retry.request_state):
            answer = _checked(name, questions[name], retry.input_responses[name])
            if retry.request_state:  # without it, nothing says which question was answered
                call.answers[digest] = answer
    if unanswered := [name for name in questions if digests[name] not in call.answers]:
        state = request_state.RequestState([digests[name] for name in unanswered], call.answers)
        requests = {name: as_request(questions[name]) for name in unanswered}
        raise InputRequired(requests, request_state.seal(call, state))
    return {name: call.answers[digest] for name, digest in digests.items()}


def _digest(name: str, question: Question) -> str:
    return sha256(msgspec.json.encode([name, as_request(question)], order="sorted")).hexdigest()


def _checked(name: str, question: Question, answer: object) -> object:
    try:
        check_answer(question, answer)
    except msgspec.ValidationError as error:
        raise RpcError(INVALID_PARAMS, f"Invalid inputResponses.{name}: {error}") from None
    return answer


async def _request(call: Call, question: Question) -> Any:
    request = as_request(question)
    try:
        response = await call.channel.request(request["method"], request["params"])
        if not response.result:
            raise ToolError(f"The client refused {request['method']}")
        answer = json_text.decode(bytes(response.result))
        check_answer(question, answer)
    except (ConnectionError, msgspec.DecodeError) as error:
        raise ToolError(f"No usable answer to {request['method']}: {error}") from None
    return answer
