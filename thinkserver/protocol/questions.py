"""What a handler can ask of the client."""

from typing import Any, ClassVar, Literal

import msgspec

from thinkserver.protocol.content import JsonObject, present
from thinkserver.protocol.schema import form_schema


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


def capability_for(question: Question) -> str:
    return question._capability


def has_multiple_choice(question: Question) -> bool:
    fields = as_request(question)["params"].get("requestedSchema", {}).get("properties", {})
    return any(field.get("type") == "array" for field in fields.values())


def as_request(question: Question) -> JsonObject:
    params: JsonObject = {}
    if isinstance(question, Elicit):
        form = question.form if isinstance(question.form, dict) else form_schema(question.form)
        params = {"message": question.message, "requestedSchema": form}
    elif isinstance(question, Sample):
        params = present(
            messages=[{"role": "user", "content": {"type": "text", "text": question.prompt}}],
            maxTokens=question.max_tokens,
            systemPrompt=question.system_prompt,
        )
    return {"method": question._method, "params": params}


def check_answer(question: Question, answer: object) -> None:
    """Raises `msgspec.ValidationError` unless `answer` is an answer to `question`."""
    result: object = msgspec.convert(answer, question._answer)
    accepted = isinstance(result, _ElicitResult) and result.action == "accept"
    if accepted and isinstance(question, Elicit) and not isinstance(question.form, dict):
        msgspec.convert(getattr(result, "content", None) or {}, question.form)
