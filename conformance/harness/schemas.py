"""Validation with the `jsonschema` package. An install has it, but a bare checkout may not."""

import importlib.util
import json
import re
from pathlib import Path
from typing import Any

from .errors import SetupError
from .protocol import REVISIONS, JsonObject, as_object

HAS_VALIDATOR = importlib.util.find_spec("jsonschema") is not None


class Schemas:
    """The published JSON Schemas in a folder, as REVISION.json or REVISION/schema.json."""

    def __init__(self, folder: Path) -> None:
        if not HAS_VALIDATOR:
            raise SetupError("--schemas needs the jsonschema package: pip install jsonschema")
        self._documents = {
            revision: _load(path)
            for revision in REVISIONS
            for path in (folder / f"{revision}.json", folder / revision / "schema.json")
            if path.is_file()
        }
        if not self._documents:
            raise SetupError(f"{folder} holds no schema, such as {REVISIONS[0]}.json")

    def definitions(self, revision: str) -> JsonObject:
        """The named types of a revision; none if the folder lacks it."""
        document = self._documents.get(revision, {})
        return as_object(document.get(_definitions_key(document)))

    def definition_problem(self, revision: str, name: str, value: object) -> str | None:
        """Why a value is not of the revision's type of that name, if there is such a type."""
        if name not in self.definitions(revision):
            return None
        document = self._documents[revision]
        reference = f"#/{_definitions_key(document)}/{name}"
        return value_problem(document | {"$ref": reference}, value)


def value_problem(schema: JsonObject, value: object) -> str | None:
    """Why a value does not fit a schema. None also where this validator cannot tell."""
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    dialect = _dialect(schema)
    if dialect is None:
        return None
    # The default registry would fetch whatever address a server put in a `$ref`.
    validator = dialect(schema, registry=Registry())
    try:
        error = best_match(validator.iter_errors(value))
    except (Unresolvable, RecursionError, re.error):
        return None
    return None if error is None else f"{error.json_path}: {error.message}"


def schema_problem(schema: JsonObject) -> str | None:
    """Why a schema is not valid in its own dialect."""
    dialect = _dialect(schema)
    return None if dialect is None else value_problem(dialect.META_SCHEMA, schema)


def _dialect(schema: JsonObject) -> Any:
    """The validator class for a schema, or None if it declares a dialect that is unknown."""
    from jsonschema.validators import Draft202012Validator, validator_for

    if not isinstance(schema.get("$schema"), str):
        return Draft202012Validator
    return validator_for(schema, default=None)  # type: ignore[arg-type]  # Returned as given.


def _definitions_key(document: JsonObject) -> str:
    return "$defs" if "$defs" in document else "definitions"


def _load(path: Path) -> JsonObject:
    try:
        document = as_object(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot read {path}: {error}") from error
    if "JSONRPCMessage" not in as_object(document.get(_definitions_key(document))):
        raise SetupError(f"{path} is not an MCP schema: it does not define JSONRPCMessage")
    return document
