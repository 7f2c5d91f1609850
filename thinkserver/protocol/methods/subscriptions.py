"""Hearing of changes: through a standing request under 2026-07-28, and unprompted before it."""

import msgspec

from thinkserver.protocol.call import Call, UriParams
from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.changes import LIST_KINDS, Subscriber, Topic, list_topic, resource_topic
from thinkserver.protocol.content import JsonObject
from thinkserver.protocol.revisions import SUBSCRIPTION_KEY
from thinkserver.wire.messages import INVALID_PARAMS, RpcError, encode_call

MAX_SUBSCRIPTIONS = 1000


class _Filter(msgspec.Struct, rename="camel", omit_defaults=True):
    tools_list_changed: bool = False
    prompts_list_changed: bool = False
    resources_list_changed: bool = False
    resource_subscriptions: list[str] = []

    def topics(self) -> list[Topic]:
        wanted = (self.tools_list_changed, self.prompts_list_changed, self.resources_list_changed)
        lists = [list_topic(kind) for kind, on in zip(LIST_KINDS, wanted, strict=True) if on]
        return [*lists, *map(resource_topic, self.resource_subscriptions)]


class _Listen(msgspec.Struct):
    notifications: _Filter


async def listen(catalog: Catalog, call: Call) -> JsonObject:
    wanted = call.read(_Listen).notifications
    _check_count(len(wanted.resource_subscriptions))
    meta = {SUBSCRIPTION_KEY: call.request.id}
    agreed = {"_meta": meta, "notifications": wanted}
    call.channel.notify(encode_call("notifications/subscriptions/acknowledged", agreed))
    subscriber = Subscriber(call.channel.notify, meta)
    subscriber.asked = wanted.resources_list_changed or bool(wanted.resource_subscriptions)
    catalog.changes.subscribe(
        subscriber, catalog.project_of(call.channel.identity), wanted.topics()
    )
    try:
        await call.channel.until_input_ends()
    finally:
        catalog.changes.unsubscribe(subscriber, subscriber.topics)
    return {"_meta": meta}


async def subscribe(catalog: Catalog, call: Call) -> JsonObject:
    topic = resource_topic(call.read(UriParams).uri)
    subscriber = call.client.subscriber
    _check_count(sum(each.uri is not None for each in subscriber.topics | {topic}))
    subscriber.asked = True
    catalog.changes.subscribe(subscriber, catalog.project_of(call.channel.identity), [topic])
    return {}


async def unsubscribe(catalog: Catalog, call: Call) -> JsonObject:
    topic = resource_topic(call.read(UriParams).uri)
    subscriber = call.client.subscriber
    catalog.changes.unsubscribe(subscriber, [topic])
    subscriber.asked = any(each.uri for each in subscriber.topics)
    return {}


def _check_count(count: int) -> None:
    if count > MAX_SUBSCRIPTIONS:
        raise RpcError(INVALID_PARAMS, f"The limit is {MAX_SUBSCRIPTIONS} subscriptions")
