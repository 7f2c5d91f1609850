"""Listing and reading resources."""

from functools import partial

from thinkserver.lenient.shape import ShapeError
from thinkserver.protocol.call import Call, UriParams, invalid_cursor
from thinkserver.protocol.catalog import Catalog, Resource
from thinkserver.protocol.content import JsonObject, as_json, present, resource_contents
from thinkserver.protocol.context import Context
from thinkserver.wire.messages import INVALID_PARAMS, RpcError

_NOT_FOUND_IN_HANDSHAKE_ERA = -32002


async def list_resources(catalog: Catalog, call: Call) -> JsonObject:
    """Fixed resources come first, then the one template that has a list, a page at a time."""
    offered, cursor = _offered(catalog, call), call.cursor()
    listed = [] if cursor else [_fields(r) | {"uri": r.uri} for r in offered if not r.variables]
    template = next((resource for resource in offered if resource.pager), None)
    if template is None or template.pager is None:
        call.refuse_cursor()
        return {"resources": listed}
    next_page = partial(template.pager, cursor, Context(call))
    try:
        page, following = await call.channel.run(next_page, ordered=template.handler.ordered)
    except ValueError:
        raise invalid_cursor() from None
    listed += [_fields(template) | item._asdict() for item in page]
    return present(resources=listed, nextCursor=following)


async def list_templates(catalog: Catalog, call: Call) -> JsonObject:
    call.refuse_cursor()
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
