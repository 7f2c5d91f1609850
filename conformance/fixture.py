"""The tools, prompts and resources that the official conformance suite expects of a server.

Built on thinkserver's public API alone. `python -m conformance.fixture [--http PORT]` serves it.
"""

import argparse
import asyncio
import base64
import io
import json
import wave
from contextlib import suppress
from typing import Any, Literal

import msgspec

from thinkserver import (
    Audio,
    Context,
    Elicit,
    EmbeddedResource,
    Image,
    ListRoots,
    Sample,
    ToolError,
    asgi_app,
    create_server,
    serve_stdio,
)

server = create_server(toolsets=[], name="thinkserver-fixture")

_PIXEL = Image(
    base64.b64decode(
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
    ),
    "image/png",
)
_PAUSE_SECONDS = 0.05


# Content


@server.tool
def test_simple_text() -> str:
    """Return text."""
    return "This is a simple text response for testing."


@server.tool
def test_image_content() -> Image:
    """Return an image."""
    return _PIXEL


@server.tool
def test_audio_content() -> Audio:
    """Return a moment of silence."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(160))
    return Audio(buffer.getvalue(), "audio/wav")


@server.tool
def test_embedded_resource() -> EmbeddedResource:
    """Return a resource's content."""
    return EmbeddedResource("test://embedded-resource", "An embedded resource.", "text/plain")


@server.tool
def test_multiple_content_types() -> list[str | Image | EmbeddedResource]:
    """Return text, an image and a resource."""
    data = json.dumps({"test": "data", "value": 123})
    resource = EmbeddedResource("test://mixed-content-resource", data, "application/json")
    return ["Three kinds of content:", _PIXEL, resource]


@server.tool
def test_error_handling() -> str:
    """Fail."""
    raise ToolError("This tool always fails.")


# Talking during a call


@server.tool(name="test_logging_tool")
@server.tool
async def test_tool_with_logging(context: Context) -> str:
    """Log three messages."""
    for message in ("Tool execution started", "Tool processing data", "Tool execution completed"):
        context.log("info", message)
        await asyncio.sleep(_PAUSE_SECONDS)
    return "Logged."


@server.tool
async def test_tool_with_progress(context: Context) -> str:
    """Report progress three times."""
    for done in (0, 50, 100):
        context.progress(done, 100)
        await asyncio.sleep(_PAUSE_SECONDS)
    return "Finished."


# Asking the client


class _Prompt(msgspec.Struct):
    prompt: str


class _Message(msgspec.Struct):
    message: str


class _Account(msgspec.Struct):
    username: str
    email: str


class _Name(msgspec.Struct):
    name: str


class _Colour(msgspec.Struct):
    color: str


class _Confirmation(msgspec.Struct):
    ok: bool


class _Background(msgspec.Struct):
    context: str


class _Defaults(msgspec.Struct):
    name: str = "John Doe"  # the suite checks for these exact defaults
    age: int = 30
    score: float = 95.5
    status: Literal["active", "inactive", "pending"] = "active"
    verified: bool = True


_ASK_NAME = Elicit("What is your name?", _Name)


@server.tool
async def test_sampling(arguments: _Prompt, context: Context) -> str:
    """Ask the client's model."""
    answers = await context.ask(reply=Sample(arguments.prompt, max_tokens=100))
    return f"LLM response: {answers['reply']['content']}"


@server.tool
async def test_elicitation(arguments: _Message, context: Context) -> str:
    """Ask the user."""
    answers = await context.ask(account=Elicit(arguments.message, _Account))
    return f"User response: {answers['account']}"


@server.tool
async def test_elicitation_sep1034_defaults(context: Context) -> str:
    """Ask with a default for each primitive type."""
    answers = await context.ask(form=Elicit("Check these values.", _Defaults))
    return f"Elicitation completed: {answers['form']}"


@server.tool
async def test_elicitation_sep1330_enums(context: Context) -> str:
    """Ask with each of the five kinds of choice."""
    if context.protocol_version < "2025-11-25":
        raise ToolError("Forms with a choice of several need MCP 2025-11-25 or later.")
    options = ["option1", "option2", "option3"]
    titled = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
    legacy = {"enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]}
    properties = {
        "untitledSingle": {"type": "string", "enum": options},
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", **legacy},
        "untitledMulti": {"type": "array", "items": {"type": "string", "enum": options}},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }
    answers = await context.ask(
        form=Elicit("Choose.", {"type": "object", "properties": properties})
    )
    return f"Elicitation completed: {answers['form']}"


@server.tool(name="test_streaming_elicitation")
@server.tool
async def test_input_required_result_elicitation(context: Context) -> str:
    """Greet the user by name."""
    answer = (await context.ask(user_name=_ASK_NAME))["user_name"]
    return f"Hello, {answer['content']['name'] if answer['action'] == 'accept' else 'stranger'}!"


@server.tool(name="test_missing_capability")
@server.tool
async def test_input_required_result_sampling(context: Context) -> dict[str, Any]:
    """Put a question to the client's model."""
    return await context.ask(capital_question=Sample("What is the capital of France?", 100))


@server.tool
async def test_input_required_result_list_roots(context: Context) -> dict[str, Any]:
    """List the client's roots."""
    return await context.ask(client_roots=ListRoots())


@server.tool(name="test_input_required_result_tampered_state")
@server.tool
async def test_input_required_result_request_state(context: Context) -> str:
    """Ask for a confirmation. The server has checked the state before `ask` returns."""
    answers = await context.ask(confirm=Elicit("Please confirm.", _Confirmation))
    return f"state-ok: {answers['confirm']['action']}"


@server.tool
async def test_input_required_result_multiple_inputs(context: Context) -> dict[str, Any]:
    """Ask three things in one round."""
    greeting = Sample("Write a greeting.", 50)
    return await context.ask(user_name=_ASK_NAME, greeting=greeting, client_roots=ListRoots())


@server.tool
async def test_input_required_result_multi_round(context: Context) -> dict[str, Any]:
    """Ask two things in two rounds."""
    first = await context.ask(step1=_ASK_NAME)
    return first | await context.ask(step2=Elicit("Which colour do you like?", _Colour))


@server.tool
async def test_input_required_result_capabilities(context: Context) -> dict[str, Any]:
    """Ask only what this client can answer."""
    wanted: dict[str, Elicit | Sample] = {"name": _ASK_NAME, "greeting": Sample("Say hello.", 50)}
    return await context.ask(**{key: it for key, it in wanted.items() if context.can_ask(it)})


# Prompts


class _TwoArguments(msgspec.Struct):
    arg1: str
    arg2: str


class _Embedding(msgspec.Struct, rename="camel"):
    resource_uri: str


@server.prompt
def test_simple_prompt() -> str:
    """A prompt with no arguments."""
    return "This is a simple prompt for testing."


@server.prompt(
    complete={"arg1": lambda typed: [w for w in ("paris", "park", "test") if w.startswith(typed)]}
)
def test_prompt_with_arguments(arguments: _TwoArguments) -> str:
    """A prompt with two arguments."""
    return f"Prompt with arguments: arg1='{arguments.arg1}', arg2='{arguments.arg2}'"


@server.prompt
def test_prompt_with_embedded_resource(arguments: _Embedding) -> list[str | EmbeddedResource]:
    """A prompt that carries a resource."""
    return [EmbeddedResource(arguments.resource_uri, "Some content.", "text/plain"), "Read that."]


@server.prompt
def test_prompt_with_image() -> list[str | Image]:
    """A prompt that carries an image."""
    return [_PIXEL, "Describe that."]


@server.prompt
async def test_input_required_result_prompt(context: Context) -> str:
    """A prompt that asks the user first."""
    question = Elicit("Which context should it use?", _Background)
    if not context.can_ask(question):
        return "Work in any context."
    answers = await context.ask(user_context=question)
    return f"Work in this context: {answers['user_context'].get('content')}"


# Resources


class _Item(msgspec.Struct):
    id: str


@server.resource("test://static-text", mime_type="text/plain")
@server.resource("test://watched-resource", name="watched", mime_type="text/plain")
def static_text() -> str:
    """A text resource."""
    return "This is the content of the static text resource."


@server.resource("test://static-binary", mime_type="image/png")
def static_binary() -> bytes:
    """A binary resource."""
    return _PIXEL.data


@server.resource("test://template/{id}/data", mime_type="application/json")
def item_data(item: _Item) -> dict[str, object]:
    """A resource for each id."""
    return {"id": item.id, "templateTest": True, "data": f"Data for ID: {item.id}"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m conformance.fixture", description=__doc__)
    parser.add_argument(
        "--http", type=int, metavar="PORT", help="serve HTTP on loopback, not stdio"
    )
    port = parser.parse_args().http
    if port is None:
        with suppress(KeyboardInterrupt):
            asyncio.run(serve_stdio(server))
    else:
        import uvicorn

        uvicorn.run(asgi_app(server), port=port, log_level="warning", timeout_graceful_shutdown=1)


if __name__ == "__main__":
    main()
