"""Serve one client with blocking reads and no event loop: the path of the stdio command."""

from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager, suppress
from typing import Any, Protocol, TypeVar

from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.dispatch import Dispatcher, cancelled_id
from thinkserver.protocol.peer import Peer
from thinkserver.wire import messages
from thinkserver.wire.framing import FrameReader, Framing
from thinkserver.wire.messages import Message, Request, Response

T = TypeVar("T")
_Received = tuple[Framing, Message | list[Message]]


class Batch(Protocol):
    pending: bool
    """Some handler's writes are not committed yet, so no reply may leave."""
    lost: bool
    """After the batch: the writes that were pending have been undone."""


class _Suspension:
    def __await__(self) -> Any:
        yield


class _DirectChannel:
    """Runs handlers on the spot, so the dispatcher's coroutine ends in a single step."""

    cancelled = False

    def __init__(self, framing: Framing, write: Callable[[bytes], None]) -> None:
        self._framing = framing
        self._write = write

    def notify(self, message: bytes) -> None:
        with suppress(BrokenPipeError):  # the next reply meets it too, and ends the server
            self._write(self._framing.wrap(message))

    async def run(self, function: Callable[[], T], *, ordered: bool) -> T:
        return function()

    async def request(self, method: str, params: object) -> Response:
        raise ConnectionError("this transport cannot wait for the client")

    async def until_input_ends(self) -> None:
        await _Suspension()


class BlockingServer:
    def __init__(
        self,
        catalog: Catalog,
        write: Callable[[bytes], None],
        batch: Callable[[], AbstractContextManager[Batch]],
    ) -> None:
        self._dispatcher = Dispatcher(catalog, Peer())
        self._write = write
        self._batch = batch
        self._channels = {framing: _DirectChannel(framing, write) for framing in Framing}
        self._standing: dict[object, tuple[Framing, Coroutine[Any, Any, Any]]] = {}
        """Requests that stay open until they are cancelled or input ends, by id."""

    def serve(self, read: Callable[[], bytes]) -> None:
        """Return when input has ended and all of it is answered."""
        reader = FrameReader()
        data = None
        while data != b"":
            data = read()
            received = [(frame.framing, messages.parse(frame.body)) for frame in reader.feed(data)]
            # A JSON-RPC batch could end half committed, and then cannot be answered again.
            if len(received) > 1 and not any(isinstance(each, list) for _, each in received):
                received = self._answer_together(received)
            for each in received:
                self._write(self._answer(*each))
        for framing, standing in self._standing.values():
            self._write(_step(standing, framing) or b"")

    def _answer_together(self, received: list[_Received]) -> list[_Received]:
        """Let requests that arrived together share a commit. Returns those to answer again."""
        held: list[bytes] = []
        with self._batch() as batch:
            for each in received:
                held.append(self._answer(*each))
                if not batch.pending:
                    self._write(b"".join(held))
                    held.clear()
        if batch.lost:  # one at a time, each will get its own verdict
            return received[-len(held) :]
        self._write(b"".join(held))
        return []

    def _answer(self, framing: Framing, message: Message | list[Message]) -> bytes:
        if self._standing:
            self._end_standing(cancelled_id(message))
        channel = self._channels[framing]
        self._dispatcher.peer.notify = channel.notify
        answering = self._dispatcher.answer(message, channel)
        reply = _step(answering, framing)
        if reply is None and isinstance(message, Request):
            self._end_standing(key := messages.id_key(message.id))
            self._standing[key] = framing, answering
        return reply or b""

    def _end_standing(self, key: object) -> None:
        if key in self._standing:
            self._standing.pop(key)[1].close()


def _step(answering: Coroutine[Any, Any, Any], framing: Framing) -> bytes | None:
    """The framed reply, which is empty if there is none; or None if the request stays open."""
    try:
        answering.send(None)
    except StopIteration as done:
        return b"" if done.value is None else framing.wrap(messages.encode(done.value))
    return None
