"""Serve one client with blocking reads and no event loop: the path of the stdio command.

Messages are answered one at a time, in the order of their arrival. Handlers run on this thread,
so the dispatcher's coroutine finishes in one step. The exception is a standing request, such as
`subscriptions/listen`, whose coroutine is set aside until it is cancelled or input ends.
"""

from collections import deque
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from itertools import count
from threading import Lock, Thread
from time import monotonic
from types import coroutine
from typing import Any, TypeVar

from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.client import ClientState, Identity
from thinkserver.protocol.dispatch import Dispatcher, cancelled_id
from thinkserver.wire import messages
from thinkserver.wire.framing import CONTENT_LENGTH, LINE, MAX_FRAME_BYTES, FrameReader, Framing
from thinkserver.wire.messages import Message, Request, Response

T = TypeVar("T")

_Answer = Coroutine[Any, Any, Any]


class BlockingServer:
    def __init__(self, catalog: Catalog, write: Callable[[bytes], None]) -> None:
        self._dispatcher = Dispatcher(catalog, ClientState())
        self._write_unlocked = write
        self._writing = Lock()  # any thread may announce a change
        self._standing: dict[object, tuple[_Answer, Framing]] = {}
        """By request id."""

    def serve(self, read: Callable[[], bytes]) -> None:
        """Return when input has ended, which `read` says with no bytes, and is all answered."""
        inbox = _Inbox(read)
        channels = {each: _Channel(each, self._write, inbox) for each in (LINE, CONTENT_LENGTH)}
        while arrival := inbox.take():
            framing, message = arrival
            if self._standing:
                self._drop_standing(cancelled_id(message))
            self._dispatcher.client.subscriber.notify = channels[framing].notify
            answer = self._dispatcher.answer(message, channels[framing])
            if not self._finish(answer, framing) and isinstance(message, Request):
                self._drop_standing(key := messages.id_key(message.id))
                self._standing[key] = answer, framing
        for answer, framing in self._standing.values():
            self._finish(answer, framing)

    def _finish(self, answer: _Answer, framing: Framing) -> bool:
        """Run `answer` and write its reply. False if it stands open instead."""
        try:
            answer.send(None)
        except StopIteration as done:
            if done.value:
                self._write(framing.wrap(messages.encode_reply(done.value)))
            return True
        return False

    def _write(self, frame: bytes) -> None:
        with self._writing:
            self._write_unlocked(frame)

    def _drop_standing(self, key: object) -> None:
        if key in self._standing:
            self._standing.pop(key)[0].close()


class _Inbox:
    """The client's messages in order, except that a response which is waited for goes first."""

    def __init__(self, read: Callable[[], bytes]) -> None:
        self.request_ids = count(1)
        self._read = read
        self._frames = FrameReader()
        self._waiting: deque[tuple[Framing, Message | list[Message]]] = deque()
        self._ended = False
        self._reading: _BackgroundRead | None = None

    def take(self) -> tuple[Framing, Message | list[Message]] | None:
        while not (self._waiting or self._ended):
            self._read_more()
        return self._waiting.popleft() if self._waiting else None

    def response_to(self, request_id: str, timeout: float) -> Response:
        """What else arrives meanwhile waits its turn, and ends the wait if it is too much."""
        deadline, held_bytes = monotonic() + timeout, 0
        while not self._ended and held_bytes < MAX_FRAME_BYTES:
            self._reading = self._reading or _BackgroundRead(self._read)
            self._reading.join(deadline - monotonic())
            if self._reading.is_alive():
                break
            held_bytes += len(self._reading.data)
            for message in self._read_more():
                if isinstance(message, Response) and messages.id_key(message.id) == request_id:
                    return message
        raise ConnectionError("the client did not answer")

    def _read_more(self) -> list[Message | list[Message]]:
        if self._reading:
            self._reading.join()
            data, self._reading = self._reading.data, None
        else:
            data = self._read()
        self._ended = not data
        arrived = []
        for frame in self._frames.feed(data):
            arrived.append(message := messages.parse(frame.body))
            self._waiting.append((frame.framing, message))
        return arrived


class _BackgroundRead(Thread):
    """A read that can be waited for with a time limit, which Windows has no other way to do."""

    def __init__(self, read: Callable[[], bytes]) -> None:
        super().__init__(name="thinkserver-read", daemon=True)
        self.data = b""
        self._read = read
        self.start()

    def run(self) -> None:
        self.data = self._read()


class _Channel:
    identity: Identity | None = None
    cancelled = False

    def __init__(self, framing: Framing, write: Callable[[bytes], None], inbox: _Inbox) -> None:
        self._framing = framing
        self._write = write
        self._inbox = inbox

    def notify(self, message: bytes) -> None:
        with suppress(BrokenPipeError):  # writing the next reply fails too, and ends the server
            self._write(self._framing.wrap(message))

    async def take_turn(self) -> None:
        """Every request has its turn already."""

    async def run(self, function: Callable[[], T], *, ordered: bool, abandon: bool = False) -> T:
        return function()

    async def request(self, method: str, params: object) -> Response:
        raise ConnectionError("this transport serves only sync handlers")

    def request_blocking(self, method: str, params: object, timeout: float) -> Response:
        request_id = f"server-{next(self._inbox.request_ids)}"
        self.notify(messages.encode_call(method, params, request_id))
        return self._inbox.response_to(request_id, timeout)

    @coroutine
    def until_input_ends(self) -> Generator[None, None, None]:
        yield
