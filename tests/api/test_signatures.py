"""Handlers as people write them."""

import asyncio
import dataclasses
import functools
import json
import subprocess
import sys
import threading
import time
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import jsonschema
import msgspec
import pytest
from typing_extensions import Doc, NotRequired, TypedDict

import thinkserver
from tests.api.support import in_asyncio
from tests.needs import need
from tests.support import message, meta
from thinkserver import Context

need("rust")
import pydantic  # noqa: E402


class StructOrder(msgspec.Struct):
    item: str
    count: int = 1


@dataclasses.dataclass
class DataOrder:
    item: Annotated[str, "What to buy"]
    count: int = 1


class DictOrder(TypedDict):
    item: str
    count: NotRequired[int]


class ModelOrder(pydantic.BaseModel):
    item: str
    count: int = 1


ORDERS = [StructOrder, DataOrder, DictOrder, ModelOrder]


async def offer(function, *calls, **options):
    """The tool's definition, then the text of each call's result, with "!" before an error."""
    server = thinkserver.create_server(toolsets=[])
    server.tool(**options)(function)
    async with server.connect() as connection:
        (tool,) = await connection.list_tools()
        results = [await connection.call_tool(tool["name"], each) for each in calls]
    jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
    assert "$ref" not in str(tool)
    for result in results:
        if "outputSchema" in tool and not result["isError"]:
            jsonschema.validate(result["structuredContent"], tool["outputSchema"])
    return tool, *("!" * each["isError"] + each["content"][0]["text"] for each in results)


@in_asyncio
async def test_parameters_are_the_arguments():
    def add(
        a: Annotated[int, "The first"],
        /,
        context: Context | None,
        b: Annotated[int, Doc("The second")] = 2,
        *,
        unit: "Literal['m', 's'] | None" = None,
    ) -> int:
        """Add them."""
        assert context.identity is None
        return a + b + (unit == "m")

    tool, *texts = await offer(add, {"a": 1}, {"a": "1", "b": 5, "unit": "M"}, {"b": 1}, {"a": []})
    assert (tool["name"], tool["description"]) == ("add", "Add them.")
    assert tool["inputSchema"] == {
        "type": "object",
        "properties": {
            "a": {"type": "integer", "description": "The first"},
            "b": {"type": "integer", "description": "The second", "default": 2},
            "unit": {"type": "string", "enum": ["m", "s"]},
        },
        "required": ["a"],
    }
    assert texts == [
        "3",
        "7",
        "!Invalid arguments: a is required: an integer",
        "!Invalid arguments: a must be an integer",
    ]


@pytest.mark.parametrize("kind", ORDERS)
@in_asyncio
async def test_a_lone_record_gives_its_fields_as_arguments_and_as_the_result(kind):
    def echo(order: kind) -> kind:
        assert isinstance(order, dict if kind is DictOrder else kind)
        return order

    sent = {"item": "tea", "count": "3"}
    tool, flat, wrapped, missing = await offer(echo, sent, {"order": sent}, {"count": 1})
    for schema in (tool["inputSchema"], tool["outputSchema"]):
        assert (set(schema["properties"]), schema["required"]) == ({"item", "count"}, ["item"])
    assert json.loads(flat) == json.loads(wrapped) == {"item": "tea", "count": 3}
    assert missing.startswith("!Invalid arguments: item")


@pytest.mark.parametrize("kind", ORDERS)
@in_asyncio
async def test_records_among_other_parameters(kind):
    def first(orders: list[kind], note: str = "") -> list[kind]:
        assert isinstance(orders[0], dict if kind is DictOrder else kind)
        return orders[:1]

    orders = [{"item": "tea", "count": 2}]
    tool, *texts, bad = await offer(
        first, {"orders": orders}, {"orders": json.dumps(orders)}, {"orders": [{"item": 5}]}
    )
    assert tool["inputSchema"]["properties"]["orders"]["items"]["required"] == ["item"]
    assert list(map(json.loads, texts)) == [orders, orders]
    assert bad.startswith("!Invalid arguments: orders")


@pytest.mark.parametrize("kind", ORDERS)
@pytest.mark.parametrize("wrong", [None, "text", {"item": 5}, {}, "mistyped"])
@in_asyncio
async def test_a_result_that_breaks_its_schema_is_an_error(kind, wrong):
    def broken() -> kind:
        return getattr(kind, "model_construct", kind)(item=5) if wrong == "mistyped" else wrong

    _, text = await offer(broken, {})
    assert text.startswith("!The tool's result does not fit its outputSchema")


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]


class Dog(pydantic.BaseModel):
    kind: Literal["dog"]


class Visit(pydantic.BaseModel, strict=True):
    pet: Cat | Dog = pydantic.Field(discriminator="kind")
    day: date = pydantic.Field(alias="onDay")
    follow_up: "Visit | None" = None


@in_asyncio
async def test_pydantics_own_features_hold():
    def book(visit: Visit) -> Visit:
        return visit

    sent = {"pet": {"kind": "dog"}, "onDay": "2030-01-02", "follow_up": None}
    _, text, bad = await offer(book, sent, sent | {"onDay": "private"})
    assert json.loads(text) == sent
    assert bad.startswith("!Invalid arguments: onDay")
    assert "private" not in bad

    def page(
        size: Annotated[int, pydantic.Field(le=9, description="Rows")],
        start: int = pydantic.Field(4, description="From"),
        step: Annotated[int, msgspec.Meta(le=2)] = 1,
    ):
        return [size, start, step]

    tool, text, *bad = await offer(page, {"size": "3"}, {"size": 10}, {"size": 1, "step": 3})
    properties = tool["inputSchema"]["properties"]
    assert properties["size"] == {"type": "integer", "maximum": 9, "description": "Rows"}
    assert (properties["start"]["default"], tool["inputSchema"]["required"]) == (4, ["size"])
    assert (text, [each.split()[2].rstrip(":") for each in bad]) == ("[3,4,1]", ["size", "step"])


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


async def scale(factor: "Unimported", value: int, unit: "Unimported" = "") -> str:  # noqa: F821
    """Scale it."""
    return f"{factor * value}{unit}"


class Scaler:
    """Scale it."""

    async def __call__(self, value: int) -> str:
        return self.scale(value)

    def scale(self, value: "int") -> str:
        """Scale it."""
        return f"{2 * value}m"


@pytest.mark.parametrize(
    "function",
    [
        functools.partial(scale, 2, unit="m"),
        functools.update_wrapper(functools.partial(scale, 2, unit="m"), scale),
        functools.partial(logged(scale), 2, unit="m"),
        functools.cache(Scaler().scale),
        logged(Scaler().scale),
        Scaler(),
    ],
)
@in_asyncio
async def test_partials_decorators_and_callable_objects(function):
    tool, text = await offer(function, {"value": 4, "unit": "from the client"})
    assert (tool["name"].lower()[:5], tool["description"], text) == ("scale", "Scale it.", "8m")
    assert list(tool["inputSchema"]["properties"]) == ["value"]


def test_what_cannot_be_served_is_refused_with_the_reason():
    @dataclasses.dataclass
    class Holder:
        path: Path

    def varying(*numbers: int): ...
    def opaque(lock: threading.Thread): ...
    def opaque_beside_a_model(order: ModelOrder | threading.Thread): ...
    def unknown(it: "Missing"): ...  # noqa: F821
    def unwritable() -> Holder: ...
    def yielding():
        yield

    server = thinkserver.create_server(toolsets=[])
    for function, reason in [
        (varying, r"varying: \*numbers"),
        (opaque, "opaque: the parameter 'lock' cannot be read"),
        (opaque_beside_a_model, "the parameter 'order' cannot be read"),
        (unknown, "'Missing' is not defined"),
        (unwritable, "unwritable: its result cannot be written"),
        (yielding, "not yield"),
        ("a name", "name="),
    ]:
        with pytest.raises(TypeError, match=reason):
            server.tool(function)
    with pytest.raises(TypeError, match="no value for the argument 'value'"):
        server.resource("x://fixed")(Scaler())
    with pytest.raises(ValueError, match="timeout"):
        server.tool(timeout=0)
    with pytest.raises(TypeError):
        server.tool(meta={"key": object()})


@in_asyncio
async def test_prompts_and_resources_take_plain_parameters_too():
    server = thinkserver.create_server(toolsets=[], description="A shop")

    @server.prompt
    @server.resource("orders://{count}")
    def order(count: Annotated[int, "How many"], item: str = "tea") -> str:
        return f"{count + 1} {item}"

    async with server.connect() as connection:

        async def result(method, **params):
            return (await connection.receive(message(method, _meta=meta(), **params)))["result"]

        listed = await result("prompts/list")
        assert listed["prompts"][0]["arguments"] == [
            {"name": "count", "description": "How many", "required": True},
            {"name": "item", "required": False},
        ]
        assert listed["_meta"]["io.modelcontextprotocol/serverInfo"]["description"] == "A shop"
        assert (await result("resources/read", uri="orders://2"))["contents"][0]["text"] == "3 tea"


@in_asyncio
async def test_an_async_tool_times_out():
    async def nap(seconds: float):
        if seconds < 0:
            raise TimeoutError
        await asyncio.sleep(seconds)

    tool, slow = await offer(nap, {"seconds": 600}, timeout=0.01, meta={"cost": 1})
    assert (slow, tool["_meta"]) == ("!The tool timed out after 0.01 seconds", {"cost": 1})
    assert "internal TimeoutError" in (await offer(nap, {"seconds": -1}, timeout=60))[1]


def test_nothing_waits_for_a_sync_tool_that_timed_out():
    release, saw_it = threading.Event(), threading.Event()

    def stuck(context: Context):
        while not context.cancelled:
            time.sleep(0.005)
        saw_it.set()
        release.wait()

    assert "timed out" in asyncio.run(offer(stuck, {}, timeout=0.01))[1]
    assert saw_it.wait(60)
    release.set()


WITHOUT_PYDANTIC = """
import asyncio, dataclasses, sys, thinkserver
@dataclasses.dataclass
class Point:
    x: int
server = thinkserver.create_server()
@server.tool
def move(point: Point, by: int = 1) -> Point:
    return Point(point.x + by)
async def main():
    async with server.connect() as connection:
        print((await connection.call_tool("move", {"point": Point(1)}))["structuredContent"])
asyncio.run(main())
assert "pydantic" not in sys.modules
"""


def test_pydantic_is_not_imported_for_those_who_do_not_use_it():
    assert subprocess.check_output([sys.executable, "-c", WITHOUT_PYDANTIC]) == b"{'x': 2}\n"
