"""Who wants to hear that a resource or a list changed."""

from collections.abc import Callable
from threading import Lock
from typing import Literal

from msgspec import Struct

ListKind = Literal["tools", "prompts", "resources"]


class Topic(Struct, frozen=True):
    method: str
    """Of the notification that announces the change."""
    uri: str | None = None


def list_topic(kind: str) -> Topic:
    return Topic(f"notifications/{kind}/list_changed")


def resource_topic(uri: str) -> Topic:
    return Topic("notifications/resources/updated", uri)


class Subscriber:
    def __init__(self, project: str, tell: Callable[[Topic], None]) -> None:
        self.project = project
        self.tell = tell
        self.topics: set[Topic] = set()
        self.asked = False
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

    def subscribe(self, subscriber: Subscriber, *topics: Topic) -> None:
        with self._lock:
            subscriber.topics.update(topics)
            for topic in topics:
                self._subscribers.setdefault(topic, set()).add(subscriber)
        if subscriber.asked:
            self.on_asking()

    def unsubscribe(self, subscriber: Subscriber, *topics: Topic) -> None:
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
            if project in (None, subscriber.project):
                subscriber.tell(topic)
