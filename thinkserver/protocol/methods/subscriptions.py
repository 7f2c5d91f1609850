"""Hearing of changes: through a standing request under 2026-07-28, and unprompted before it."""

from collections.abc import Callable
from typing import get_args

import msgspec

from thinkserver.protocol.call import Call, UriParams
from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.changes import ListKind, Subscriber, Topic, list_topic, resource_topic
from thinkserver.protocol.client import Channel, ClientState
from thinkserver.protocol.content import JsonObject, present
from thinkserver.protocol.revisions import SUBSCRIPTION_KEY
from thinkserver.wire.messages import INVALID_PARAMS, RpcError, encode_call

MAX_SUBSCRIPTIONS = 1000
LIST_KINDS: tuple[str, ...] = get_args(ListKind)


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

    def tell(topic: Topic) -> None:
        call.channel.notify(encode_call(topic.method, present(_meta=meta, uri=topic.uri)))

    agreed = {"_meta": meta, "notifications": wanted}
    call.channel.notify(encode_call("notifications/subscriptions/acknowledged", agreed))
    subscriber = _new_subscriber(catalog, call.channel, tell)
    subscriber.asked = wanted.resources_list_changed or bool(wanted.resource_subscriptions)
    catalog.changes.subscribe(subscriber, *wanted.topics())
    try:
        await call.channel.until_input_ends()
    finally:
        catalog.changes.unsubscribe(subscriber, *subscriber.topics)
    return {"_meta": meta}


async def subscribe(catalog: Catalog, call: Call) -> JsonObject:
    topic = resource_topic(call.read(UriParams).uri)
    subscriber = _subscriber_of(catalog, call.client, call.channel)
    _check_count(sum(each.uri is not None for each in subscriber.topics | {topic}))
    subscriber.asked = True
    catalog.changes.subscribe(subscriber, topic)
    return {}


async def unsubscribe(catalog: Catalog, call: Call) -> JsonObject:
    topic = resource_topic(call.read(UriParams).uri)
    subscriber = _subscriber_of(catalog, call.client, call.channel)
    catalog.changes.unsubscribe(subscriber, topic)
    subscriber.asked = any(each.uri for each in subscriber.topics)
    return {}


def follow_lists(catalog: Catalog, client: ClientState, channel: Channel, *kinds: str) -> None:
    """From now on, tell a handshake-era client when one of these lists changes."""
    catalog.changes.subscribe(_subscriber_of(catalog, client, channel), *map(list_topic, kinds))


def forget(catalog: Catalog, client: ClientState) -> None:
    if client.subscriber:
        catalog.changes.unsubscribe(client.subscriber, *client.subscriber.topics)


def _subscriber_of(catalog: Catalog, client: ClientState, channel: Channel) -> Subscriber:
    def tell(topic: Topic) -> None:
        if client.notify:
            client.notify(encode_call(topic.method, present(uri=topic.uri)))

    client.subscriber = client.subscriber or _new_subscriber(catalog, channel, tell)
    return client.subscriber


def _new_subscriber(
    catalog: Catalog, channel: Channel, tell: Callable[[Topic], None]
) -> Subscriber:
    project = channel.identity.project if channel.identity else None
    return Subscriber(project or catalog.default_project, tell)


def _check_count(count: int) -> None:
    if count > MAX_SUBSCRIPTIONS:
        raise RpcError(INVALID_PARAMS, f"The limit is {MAX_SUBSCRIPTIONS} subscriptions")
