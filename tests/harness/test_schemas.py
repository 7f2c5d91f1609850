"""Where the validator cannot judge a server's schema, it does not accuse."""

import pytest

from conformance.harness.errors import SetupError
from conformance.harness.schemas import Schemas, schema_problem, value_problem

TUPLE_ITEMS = {"items": [{"type": "string"}]}


def test_a_schema_is_judged_in_its_own_dialect():
    assert "$.items" in schema_problem(TUPLE_ITEMS)
    assert (
        schema_problem(TUPLE_ITEMS | {"$schema": "http://json-schema.org/draft-07/schema#"}) is None
    )
    assert schema_problem(TUPLE_ITEMS | {"$schema": "urn:example:unknown-dialect"}) is None


def test_a_reference_to_another_document_is_not_followed(tmp_path):
    other = tmp_path / "other.json"
    other.write_text('{"type": "integer"}')
    assert value_problem({"$ref": other.as_uri()}, "text") is None


def test_a_pattern_that_python_cannot_compile_is_no_fault():
    assert value_problem({"pattern": r"^\p{L}+$"}, "text") is None


def test_a_file_that_is_not_an_mcp_schema_is_refused(tmp_path):
    (tmp_path / "2025-11-25").mkdir()
    (tmp_path / "2025-11-25" / "schema.json").write_text("{}")
    with pytest.raises(SetupError, match="not an MCP schema"):
        Schemas(tmp_path)
