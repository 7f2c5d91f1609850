import json

import jsonschema
import pytest

from tests.support import MODERN, step

PLAIN_KEYS = {
    "type",
    "description",
    "properties",
    "required",
    "items",
    "enum",
    "minimum",
    "maximum",
}
HINTS = {"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"}


def assert_plain(schema):
    assert set(schema) <= PLAIN_KEYS
    assert schema["type"] in ("object", "array", "string", "integer", "number", "boolean")
    if schema["type"] == "array":
        assert_plain(schema["items"])
    for name, field in schema.get("properties", {}).items():
        assert name in schema.get("required", ()) or "minimum" not in field
        assert_plain(field)


@pytest.mark.parametrize("toolsets", ["all", "reference,planning", "stages"])
def test_every_built_in_schema_is_one_that_all_hosts_accept(start, toolsets):
    for tool in start("--toolsets", toolsets).result("tools/list")["tools"]:
        assert "properties" in tool["inputSchema"]
        for schema in (tool["inputSchema"], tool.get("outputSchema", {"type": "object"})):
            jsonschema.Draft202012Validator.check_schema(schema)
            assert_plain(schema)
        assert 0 < len(tool["description"]) <= 1024
        assert set(tool["annotations"]) == HINTS


def test_the_default_list_fits_in_4000_bytes(start):
    listed = start(version=MODERN).request("tools/list")
    assert len(listed["result"]["tools"]) == 3
    assert len(json.dumps(listed, separators=(",", ":"))) <= 4000


def test_text_and_structure_say_the_same_and_match_the_output_schema(start):
    host = start()
    tool = host.result("tools/list")["tools"][0]
    result = host.call("sequentialthinking", step(revisesThought=7))
    assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
    assert {*result["structuredContent"], "related"} == set(tool["outputSchema"]["properties"])
    jsonschema.validate(result["structuredContent"], tool["outputSchema"])
    assert tool["annotations"]["readOnlyHint"]
    assert not tool["annotations"]["idempotentHint"]
