"""A tool that is declared to return a record advertises its schema, and is held to it."""

from collections.abc import Callable
from typing import Any, NamedTuple, get_args, get_origin

import msgspec

from thinkserver.api import pydantic_types
from thinkserver.api.annotations import bare, is_standard_record, is_struct
from thinkserver.protocol.content import Content, as_json
from thinkserver.protocol.errors import ToolError
from thinkserver.protocol.schema import Schema, output_schema


class Output(NamedTuple):
    schema: Schema
    write: Callable[[object], bytes]
    """Raises ValueError or TypeError for a value that does not fit."""

    def checked(self, value: object) -> msgspec.Raw:
        try:
            return msgspec.Raw(self.write(value))
        except (ValueError, TypeError, msgspec.ValidationError) as error:
            raise ToolError(f"The tool's result does not fit its outputSchema: {error}") from None


def output_for(annotation: Any) -> Output | None:
    record = bare(annotation)
    if not _is_record(get_origin(record) or record):
        return None
    try:
        output = (
            _pydantic_output(record) if pydantic_types.needs_pydantic(record) else _output(record)
        )
    except (TypeError, RuntimeError) as error:
        raise TypeError(f"its result cannot be written as JSON: {error}") from error
    # MCP takes only an object's schema, which a RootModel or an array-like Struct may not have.
    return output if output.schema.get("type") == "object" else None


def _is_record(kind: Any) -> bool:
    if is_struct(kind):
        return not issubclass(kind, get_args(Content))
    return is_standard_record(kind) or pydantic_types.is_model(kind)


def _output(record: Any) -> Output:
    check = msgspec.json.Decoder(record).decode

    def write(value: object) -> bytes:
        check(json := as_json(value))  # making a record checks none of its fields
        return json

    return Output(output_schema(record), write)


def _pydantic_output(record: Any) -> Output:
    writer = pydantic_types.Writer(record)
    return Output(writer.schema, writer.write)
