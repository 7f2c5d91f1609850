"""One way for a handler to ask the client, over the two mechanisms that the eras have."""

from collections.abc import Mapping
from typing import Any

import msgspec

from thinkserver.lenient import json_text
from thinkserver.protocol import request_state
from thinkserver.protocol.call import Call, InputRequired
from thinkserver.protocol.content import JsonObject
from thinkserver.protocol.errors import ToolError
from thinkserver.protocol.questions import Question, as_request, capability_for, check_answer
from thinkserver.protocol.revisions import MISSING_CAPABILITY
from thinkserver.wire.messages import INVALID_PARAMS, RpcError


class _Retry(msgspec.Struct, rename="camel"):
    input_responses: dict[str, Any] = {}
    request_state: str | None = None


def can_ask(call: Call, question: Question) -> bool:
    capability = capability_for(question)
    declared = call.client_capabilities.get(capability)
    if capability == "elicitation" and isinstance(declared, dict):
        # An empty object means forms; otherwise it lists the modes that the client has.
        return call.revision.elicitation and ("form" in declared or "url" not in declared)
    return isinstance(declared, dict)


async def ask(call: Call, questions: Mapping[str, Question], used: JsonObject) -> JsonObject:
    """`used` gathers the answers that this run of the handler has had so far."""
    missing: JsonObject = {
        capability_for(q): {} for q in questions.values() if not can_ask(call, q)
    }
    if missing:
        message = f"This needs a client that supports {' and '.join(missing)}"
        if call.revision.modern:
            raise RpcError(MISSING_CAPABILITY, message, {"requiredCapabilities": missing})
        raise ToolError(message)
    if call.revision.modern:
        return _answers_from_retry(call, questions, used)
    return {name: await _request(call, question) for name, question in questions.items()}


def _answers_from_retry(
    call: Call, questions: Mapping[str, Question], used: JsonObject
) -> JsonObject:
    retry = call.read(_Retry)
    sealed = request_state.unseal(call, retry.request_state) if retry.request_state else {}
    given = retry.input_responses | sealed  # an answer once given cannot be changed
    for name in questions.keys() & given.keys():
        try:
            check_answer(questions[name], given[name])
        except msgspec.ValidationError as error:
            raise RpcError(INVALID_PARAMS, f"Invalid inputResponses.{name}: {error}") from None
        used[name] = given[name]
    if unanswered := {name: as_request(q) for name, q in questions.items() if name not in used}:
        raise InputRequired(unanswered, request_state.seal(call, used))
    return {name: used[name] for name in questions}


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
