"""The types that an embedder wrote. pydantic is used only for its own, and if it is loaded."""

import dataclasses
import sys
from collections.abc import Callable
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec

from thinkserver.protocol.schema import Schema, flattened

_PACKAGES = ("pydantic", "pydantic_core", "annotated_types")


def resolve(annotation: object, namespace: dict[str, Any]) -> Any:
    """One at a time, since a parameter that a partial has fixed may have a type for mypy alone."""
    holder = SimpleNamespace(__annotations__={"it": annotation})
    try:
        return get_type_hints(holder, namespace, include_extras=True)["it"]
    except NameError as error:
        raise TypeError(f"{error}; an annotation's type must be global in its module") from None


def bare(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


def is_struct(annotation: Any) -> bool:
    # Before 3.11, list[int] passes for a class, so ask for what only a Struct has.
    return hasattr(annotation, "__struct_config__")


def is_standard_record(annotation: Any) -> bool:
    """A dataclass or a TypedDict. `typing.is_typeddict` would miss those of typing_extensions."""
    has_fields = dataclasses.is_dataclass(annotation) or hasattr(annotation, "__required_keys__")
    return has_fields and isinstance(annotation, type)


def is_model(annotation: object) -> bool:
    """A BaseModel, or a dataclass of pydantic's kind."""
    return isinstance(annotation, type) and hasattr(annotation, "__pydantic_validator__")


def needs_pydantic(annotation: Any, enclosing: tuple[object, ...] = ()) -> bool:
    """Whether a type holds, at any depth, a model or a constraint that msgspec would not know."""
    kind = annotation if isinstance(annotation, type) else type(annotation)
    if is_model(kind) or kind.__module__.partition(".")[0] in _PACKAGES:
        return True
    parts: Any = get_args(annotation)
    if is_standard_record(annotation) and annotation not in enclosing:
        parts = get_type_hints(kind, include_extras=True).values()
    return any(needs_pydantic(part, (*enclosing, annotation)) for part in parts)


class ModelReader:
    """Reads an object into a record type."""

    def __init__(self, record: object) -> None:
        self._adapter = _pydantic().TypeAdapter(record)
        schema = flattened(self._adapter.json_schema(), "input")
        self.has_fixed_keys = "properties" in schema and not schema.get("additionalProperties")
        self.schemas: dict[str, Schema] = schema.get("properties", {})
        self.required: list[str] = schema.get("required", [])

    def read(self, sent: dict[str, Any], name: str | None = None) -> Any:
        """Raises ValueError. `name` is what to call the field in it, if there is just one."""
        # As JSON, or a strict model would refuse a date in the only form that it can come in.
        return _validated(self._adapter.validate_json, msgspec.json.encode(sent), name)


class ArgumentReader:
    """Reads one parameter, as the only field of a model, so that `Field(…)` means what it does."""

    def __init__(self, name: str, annotation: object, default: object) -> None:
        given = ... if default is Parameter.empty else default
        model = _pydantic().create_model("Argument", value=(annotation, given))
        self._name = name
        self._reader = ModelReader(model)
        ((self._key, self.schema),) = self._reader.schemas.items()
        self.required = bool(self._reader.required)
        self.default = model.model_fields["value"].default

    def read(self, sent: object) -> Any:
        fields = {} if sent is msgspec.UNSET else {self._key: sent}
        return self._reader.read(fields, self._name).value


class ModelWriter:
    def __init__(self, record: object) -> None:
        self._adapter = _pydantic().TypeAdapter(record)
        self.schema = flattened(self._adapter.json_schema(mode="serialization"), "output")

    def write(self, value: object) -> bytes:
        """Raises ValueError if `value` is not of the type."""
        valid = _validated(self._adapter.validate_python, value)
        try:
            json: bytes = self._adapter.dump_json(valid, by_alias=True, warnings="error")
        except ValueError:  # its message quotes the value
            raise ValueError("a field holds a value of the wrong type") from None
        return json


def _validated(validate: Callable[[Any], Any], value: object, name: str | None = None) -> Any:
    """Its ValueError leaves out the values, which pydantic's quotes and which may be private."""
    try:
        return validate(value)
    except _pydantic().ValidationError as error:
        problems = []
        for each in error.errors()[:5]:
            path = ".".join(map(str, [name, *each["loc"][1:]] if name else each["loc"]))
            problems.append(f"{path}: {each['msg']}" if path else each["msg"])
        raise ValueError("; ".join(problems)) from None


def _pydantic() -> Any:
    if "pydantic" not in sys.modules:
        raise TypeError("only pydantic can check this type; import it, or use msgspec.Meta")
    return sys.modules["pydantic"]
