"""Annotations for a field that is advertised in a plainer form than it accepts."""

import msgspec

AS_REQUIRED = msgspec.Meta(extra_json_schema={"x-required": True})
"""Ask for this field always, and forgive its absence."""

AS_FIRST_TYPE = msgspec.Meta(extra_json_schema={"x-first-type": True})
"""Of this union, advertise the first member alone: many hosts reject `anyOf`."""

WITHOUT_CEILING = msgspec.Meta(extra_json_schema={"x-no-ceiling": True})
"""This upper limit is a backstop, not worth its tokens in every conversation."""

UNADVERTISED = msgspec.Meta(extra_json_schema={"x-unadvertised": True})
"""Accept this field and leave it out of the schema: a host's hook sends it, not the model."""
