"""Listing and reading resources."""

from thinkserver.lenient.shape import ShapeError
from thinkserver.protocol.call import Call, UriParams
from thinkserver.protocol.catalog import Catalog, Resource
from thinkserver.protocol.content import JsonObject, as_json, present, resource_contents
from thinkserver.protocol.context import Context
from thinkserver.protocol.methods.paging import cursor_of, invalid_cursor, refuse_cursor
from thinkserver.wire.messages import INVALID_PARAMS, RpcError

_NOT_FOUND_IN_HANDSHAKE_ERA = -32002


async def list_resources(catalog: Catalog, call: Call) -> JsonObject:
    """Fixed resources come first, then each template's own list, a page at a time."""
    offered = _offered(catalog, call)
    pagers = [(resource, resource.pager) for resource in offered if resource.pager]
    cursor = cursor_of(call)
    turn, _, position = (cursor or "0:").partition(":")
    if cursor and turn not in map(str, range(len(pagers))):
        raise invalid_cursor()
    listed = [] if cursor else [_fields(r) | {"uri": r.uri} for r in offered if not r.variables]
    if not pagers:
        return {"resources": listed}
    template, pager = pagers[int(turn)]
    try:
        page, next_position = await call.channel.run(
            lambda: pager(position or None, Context(call)), ordered=template.handler.ordered
        )
    except ValueError:
        raise invalid_cursor() from None
    listed += [_fields(template) | item._asdict() for item in page]
    next_turn = int(turn) + (next_position is None)
    more = next_turn < len(pagers)
    return present(
        resources=listed, nextCursor=f"{next_turn}:{next_position or ''}" if more else None
    )


async def list_templates(catalog: Catalog, call: Call) -> JsonObject:
    refuse_cursor(call)
    templates = [resource for resource in _offered(catalog, call) if resource.variables]
    return {"resourceTemplates": [_fields(each) | {"uriTemplate": each.uri} for each in templates]}


async def read_resource(catalog: Catalog, call: Call) -> JsonObject:
    uri = call.read(UriParams).uri
    # A fixed resource goes before a template that would match its URI too.
    for resource in sorted(catalog.resources.values(), key=lambda r: bool(r.variables)):
        if (variables := resource.match(uri)) is None:
            continue
        try:
            arguments = resource.handler.read(variables)
        except ShapeError:
            continue
        if (value := await resource.handler.invoke(arguments, call)) is not None:
            content = value if isinstance(value, str | bytes) else as_json(value).decode()
            contents = resource_contents(uri, content, resource.mime_type)
            return {"contents": [contents | present(_meta=resource.meta or None)]}
    code = INVALID_PARAMS if call.revision.modern else _NOT_FOUND_IN_HANDSHAKE_ERA
    raise RpcError(code, "Resource not found", {"uri": uri})


def _offered(catalog: Catalog, call: Call) -> list[Resource]:
    return [
        resource
        for resource in list(catalog.resources.values())
        if resource.extension is None or call.client_has_extension(resource.extension)
    ]


def _fields(resource: Resource) -> JsonObject:
    return present(
        name=resource.name,
        description=resource.description,
        mimeType=resource.mime_type,
        _meta=resource.meta or None,
    )
