"""From a function's parameters to the Struct that reads its arguments, and back to a call.

Each parameter is an argument. The exception is a function whose only parameter, a `Context`
apart, is a record: a Struct, dataclass, TypedDict or pydantic model. Then its fields are.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from inspect import Parameter
from types import UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import msgspec
from msgspec import UNSET, Meta
from msgspec import inspect as types

from thinkserver.api import annotations
from thinkserver.lenient.shape import ShapeError
from thinkserver.protocol.context import Context
from thinkserver.protocol.schema import schema_of

_Values = dict[str, Any]


class _Field(NamedTuple):
    name: str
    annotation: Any
    """As msgspec is to read it."""
    required: bool
    convert: Callable[[Any], Any] | None = None
    """Gets what was read, or UNSET, and gives the value or UNSET."""


class Parameters:
    def __init__(self, parameters: Sequence[Parameter], namespace: dict[str, Any]) -> None:
        resolved = [_resolved(each, namespace) for each in parameters]
        self._positional = [each for each in resolved if each.kind is each.POSITIONAL_ONLY]
        self._contexts = [each.name for each in resolved if Context in _options(each.annotation)]
        arguments = [each for each in resolved if each.name not in self._contexts]
        self._build: Callable[[Any], _Values]
        if len(arguments) == 1 and (record := _record_reader(arguments[0])):
            self.struct, to_record = record
            self._build = lambda read: {arguments[0].name: to_record(read)}
        else:
            fields = [_field(each.name, each.annotation, each.default) for each in arguments]
            self.struct, self._build = _struct_of(fields), partial(_values, fields)
        schema_of(self.struct, "input")  # a type with no JSON form fails here, not in tools/list

    def values_of(self, read: msgspec.Struct) -> _Values:
        try:
            return self._build(read)
        except ValueError as error:  # a validator's verdict on the arguments
            raise ShapeError(str(error)) from None

    def bind(
        self, function: Callable[..., object], values: _Values, context: Context
    ) -> Callable[[], object]:
        values = values | dict.fromkeys(self._contexts, context)
        positional = [values.pop(each.name, each.default) for each in self._positional]
        return partial(function, *positional, **values)


def _resolved(parameter: Parameter, namespace: dict[str, Any]) -> Parameter:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise TypeError(
            f"{parameter} has no schema; name each parameter, and use functools.wraps in decorators"
        )
    if parameter.annotation is parameter.empty:
        raise TypeError(f"the parameter {parameter.name!r} must be annotated with its type")
    return parameter.replace(annotation=annotations.resolve(parameter.annotation, namespace))


def _options(annotation: Any) -> tuple[Any, ...]:
    is_union = get_origin(annotation := annotations.bare(annotation)) in (Union, UnionType)
    return get_args(annotation) if is_union else (annotation,)


def _record_reader(
    parameter: Parameter,
) -> tuple[type[msgspec.Struct], Callable[[Any], Any]] | None:
    """If the parameter is a record: the Struct of its fields, and the way from that to it."""
    record = annotations.bare(parameter.annotation)
    if annotations.is_model(record):
        model = annotations.ModelReader(record)
        if not model.has_fixed_keys:
            return None
        fields = [_Field(key, _any(of), key in model.required) for key, of in model.schemas.items()]
        return _struct_of(fields), lambda read: model.read(_values(fields, read))
    if annotations.is_struct(record):
        return None if record.__struct_config__.array_like else (record, lambda read: read)
    if not annotations.is_standard_record(record):
        return None
    fields = _fields_of(record)
    return _struct_of(fields), lambda read: record(**_values(fields, read))


def _fields_of(record: Any) -> list[_Field]:
    hints = get_type_hints(record, include_extras=True)
    info = types.type_info(record)
    assert isinstance(info, types.DataclassType | types.TypedDictType)
    declared = getattr(record, "__dataclass_fields__", {})
    fields = []
    for each in info.fields:
        if each.name not in declared or declared[each.name].init:
            default = Parameter.empty if each.required else each.default
            fields.append(_field(each.name, _unqualified(hints[each.name]), default))
    return fields


def _unqualified(hint: Any) -> Any:
    """Without a TypedDict's Required, NotRequired or ReadOnly."""
    qualifier = getattr(get_origin(hint), "_name", None) in ("Required", "NotRequired", "ReadOnly")
    return _unqualified(get_args(hint)[0]) if qualifier else hint


def _field(name: str, annotation: Any, default: object) -> _Field:
    try:
        if annotations.needs_pydantic(annotation) or annotations.needs_pydantic(default):
            reader = annotations.ArgumentReader(name, annotation, default)
            field = _Field(name, _any(reader.schema), reader.required, reader.read)
            default = reader.default
        else:
            field = _Field(name, annotation, default is Parameter.empty)
            schema_of(_struct_of([field]), "input")
    except (TypeError, ValueError, RuntimeError) as error:
        # msgspec names the type last, after advice that does not apply here.
        cause = str(error).rpartition("\n\ntype ")[2]
        raise TypeError(f"the parameter {name!r} cannot be read from JSON: {cause}") from error
    shown = _shown_default(default) | _description(annotation)
    return field._replace(annotation=Annotated[field.annotation, Meta(extra_json_schema=shown)])


def _shown_default(default: object) -> _Values:
    with suppress(TypeError):  # it has no JSON form, or is a marker for having no default
        if (plain := msgspec.json.decode(msgspec.json.encode(default))) is not None:
            return {"x-default": plain}
    return {}


def _description(annotation: Any) -> _Values:
    """From `Annotated[int, "text"]`, or from a `Doc` in that place."""
    for hint in (annotation, *_options(annotation)):
        for note in getattr(hint, "__metadata__", ()):
            if isinstance(text := getattr(note, "documentation", note), str):
                return {"description": text}
    return {}


def _any(schema: _Values) -> Any:
    """Passes whatever was sent, to be checked later, and is advertised with this schema."""
    # Naming these two lets them come as JSON in a string.
    kinds: _Values = {"array": list[Any] | None, "object": dict[str, Any] | None}
    return Annotated[kinds.get(schema.get("type", ""), Any), Meta(extra_json_schema=schema)]


def _struct_of(fields: Sequence[_Field]) -> type[msgspec.Struct]:
    """What was not sent is UNSET, so that the function's own default applies."""
    names = {f"field_{index}": field.name for index, field in enumerate(fields)}
    declared = [
        (attribute, field.annotation, msgspec.NODEFAULT if field.required else UNSET)
        for attribute, field in zip(names, fields, strict=True)
    ]
    return msgspec.defstruct("Arguments", declared, kw_only=True, rename=names)


def _values(fields: Sequence[_Field], read: msgspec.Struct) -> _Values:
    values = {}
    for field, sent in zip(fields, msgspec.structs.astuple(read), strict=True):
        if (value := field.convert(sent) if field.convert else sent) is not UNSET:
            values[field.name] = value
    return values
