"""Questions about the types that an embedder wrote."""

import dataclasses
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_origin, get_type_hints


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
