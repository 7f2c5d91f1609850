"""What a handler can return besides text, and its form on the wire."""

from binascii import b2a_base64
from typing import Any, Literal

import msgspec

from thinkserver.protocol.revisions import Revision

JsonObject = dict[str, Any]


class Image(msgspec.Struct, frozen=True):
    data: bytes
    mime_type: str


class Audio(msgspec.Struct, frozen=True):
    data: bytes
    mime_type: str


class EmbeddedResource(msgspec.Struct, frozen=True):
    """A resource's content, carried in the result."""

    uri: str
    content: str | bytes
    mime_type: str | None = None


class ResourceLink(msgspec.Struct, frozen=True):
    """A pointer to a resource that the client may read."""

    uri: str
    name: str
    description: str | None = None
    mime_type: str | None = None


Content = str | Image | Audio | EmbeddedResource | ResourceLink


class PromptMessage(msgspec.Struct, frozen=True):
    """One turn of a prompt. Bare content counts as the user's turn."""

    role: Literal["user", "assistant"]
    content: Content


class WithMeta(msgspec.Struct, frozen=True):
    """A built-in tool's result together with `_meta`, which is for the host and not the model."""

    value: object
    meta: JsonObject


def _dump_model(value: Any) -> object:
    if not hasattr(value, "model_dump"):  # pydantic's method, called without importing pydantic
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return value.model_dump(mode="json", by_alias=True)


as_json = msgspec.json.Encoder(enc_hook=_dump_model).encode


def present(**fields: object) -> JsonObject:
    """The fields that have a value: MCP leaves an optional key out, and never nulls it."""
    return {key: value for key, value in fields.items() if value is not None}


def resource_contents(uri: str, content: str | bytes, mime_type: str | None) -> JsonObject:
    if isinstance(content, str):
        return present(uri=uri, mimeType=mime_type, text=content)
    return present(uri=uri, mimeType=mime_type, blob=_base64(content))


def content_block(content: Content, revision: Revision) -> JsonObject:
    """A kind of content that the revision lacks becomes text that says what it was."""
    match content:
        case str():
            return {"type": "text", "text": content}
        case Audio() if not revision.audio:
            return content_block(f"[{content.mime_type} audio left out]", revision)
        case Image() | Audio():
            kind = "image" if isinstance(content, Image) else "audio"
            return {"type": kind, "data": _base64(content.data), "mimeType": content.mime_type}
        case EmbeddedResource(uri, body, mime_type):
            return {"type": "resource", "resource": resource_contents(uri, body, mime_type)}
        case ResourceLink(uri, name) if not revision.resource_links:
            return content_block(f"{name}: {uri}", revision)
        case ResourceLink(uri, name, description, mime_type):
            optional = present(description=description, mimeType=mime_type)
            return {"type": "resource_link", "uri": uri, "name": name, **optional}
    raise TypeError(f"{type(content).__name__} is not a kind of MCP content")


def _base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()
