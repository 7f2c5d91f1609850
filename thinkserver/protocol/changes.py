"""Who wants to hear that a resource or a list changed."""

from collections.abc import Callable, Iterable
from threading import Lock
from typing import Literal, get_args

from msgspec import Struct

from thinkserver.protocol.content import JsonObject, present
from thinkserver.wire.messages import encode_call

ListKind = Literal["tools", "prompts", "resources"]
LIST_KINDS: tuple[str, ...] = get_args(ListKind)


class Topic(Struct, frozen=True):
    method: str
    """Of the notification that announces the change."""
    uri: str | None = None


def list_topic(kind: str) -> Topic:
    return Topic(f"notifications/{kind}/list_changed")


def resource_topic(uri: str) -> Topic:
    return Topic("notifications/resources/updated", uri)


class Subscriber(Struct, eq=False):
    """A client in the handshake era, or one standing request under 2026-07-28."""

    notify: Callable[[bytes], None] | None = None
    meta: JsonObject | None = None
    """Sent with each notification."""
    project: str = ""
    topics: set[Topic] = set()
    asked: bool = False
    """It asked to hear of resources. A handshake-era client is told of lists in any case."""


class Changes:
    """Indexed by topic, so that a change costs nothing for the clients that did not ask for it.

    Any thread may call any method.
    """

    def __init__(self) -> None:
        self._subscribers: dict[Topic, set[Subscriber]] = {}
        self._lock = Lock()
        self.on_asking: Callable[[], None] = lambda: None
        """Called when a subscriber has asked, for whoever has to go and look for changes."""

    @property
    def has_subscribers(self) -> bool:
        return bool(self._subscribers)

    def projects_asking(self) -> set[str]:
        with self._lock:
            return {it.project for them in self._subscribers.values() for it in them if it.asked}

    def subscribe(self, subscriber: Subscriber, project: str, topics: Iterable[Topic]) -> None:
        with self._lock:
            subscriber.project = project
            for topic in topics:
                subscriber.topics.add(topic)
                self._subscribers.setdefault(topic, set()).add(subscriber)
        if subscriber.asked:
            self.on_asking()

    def unsubscribe(self, subscriber: Subscriber, topics: Iterable[Topic]) -> None:
        with self._lock:
            for topic in subscriber.topics.intersection(topics):
                subscriber.topics.remove(topic)
                self._subscribers[topic].remove(subscriber)
                if not self._subscribers[topic]:
                    del self._subscribers[topic]

    def announce(self, topic: Topic, project: str | None) -> None:
        if topic not in self._subscribers:  # as for most steps
            return
        with self._lock:
            subscribers = tuple(self._subscribers.get(topic, ()))
        for subscriber in subscribers:
            if subscriber.notify and project in (None, subscriber.project):
                params = present(_meta=subscriber.meta, uri=topic.uri)
                subscriber.notify(encode_call(topic.method, params))
