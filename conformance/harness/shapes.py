"""A small vocabulary for the shape of JSON values, which says in words what is amiss."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeGuard

from .protocol import as_object

# Given a value and its path, a shape yields a phrase for each expectation that is not met.
Shape = Callable[[Any, str], Iterator[str]]


def satisfying(description: str, accepts: Callable[[Any], object]) -> Shape:
    def check(value: Any, path: str) -> Iterator[str]:
        if not accepts(value):
            yield f"{path} to be {description}"

    return check


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_integer(value: Any) -> bool:
    """JSON has one kind of number, so 1.0 is an integer."""
    return is_number(value) and value % 1 == 0


ANYTHING = satisfying("anything", lambda _: True)
BOOLEAN = satisfying("a boolean", lambda value: isinstance(value, bool))
INTEGER = satisfying("an integer", is_integer)
NUMBER = satisfying("a number", is_number)
OBJECT = satisfying("an object", lambda value: isinstance(value, dict))
STRING = satisfying("a string", lambda value: isinstance(value, str))
IDENTIFIER = satisfying("a string or an integer", lambda v: isinstance(v, str) or is_integer(v))


def one_of(*choices: str) -> Shape:
    return satisfying(" or ".join(map(json.dumps, choices)), lambda value: value in choices)


def matching(description: str, pattern: str) -> Shape:
    return satisfying(description, lambda v: isinstance(v, str) and re.fullmatch(pattern, v, re.A))


def array(item: Shape) -> Shape:
    def check(value: Any, path: str) -> Iterator[str]:
        if not isinstance(value, list):
            yield f"{path} to be an array"
            return
        for index, element in enumerate(value):
            yield from item(element, f"{path}[{index}]")

    return check


def mapping(item: Shape) -> Shape:
    """An object with any keys, whose values all have one shape."""
    return lambda value, path: record({}, dict.fromkeys(as_object(value), item))(value, path)


def record(required: Mapping[str, Shape], optional: Mapping[str, Shape] | None = None) -> Shape:
    """An object. Keys that are not named here are allowed, as they are throughout MCP."""

    def check(value: Any, path: str) -> Iterator[str]:
        if not isinstance(value, dict):
            yield f"{path} to be an object"
            return
        yield from (f"{path} to have the key {key}" for key in required if key not in value)
        for key, shape in {**required, **(optional or {})}.items():
            if key in value:
                yield from shape(value[key], f"{path}.{key}")

    return check


def tagged(variants: Mapping[str, Shape]) -> Shape:
    """An object whose `type` says which shape it has."""
    tag = record({"type": one_of(*variants)})

    def check(value: Any, path: str) -> Iterator[str]:
        yield from list(tag(value, path)) or variants[value["type"]](value, path)

    return check


def every(*shapes: Shape) -> Shape:
    return lambda value, path: (problem for shape in shapes for problem in shape(value, path))
