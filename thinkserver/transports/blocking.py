"""Serve one client with blocking reads and no event loop: the path of the stdio command.

The requests of one read go through in three passes: each is dispatched as far as its handler,
the handlers run in order and share a commit, and only then are the replies made and written.
"""

from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Generator
from contextlib import AbstractContextManager, suppress
from types import coroutine
from typing import Any, Protocol

from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.dispatch import Dispatcher, cancelled_id
from thinkserver.protocol.peer import Peer
from thinkserver.wire import messages
from thinkserver.wire.framing import CONTENT_LENGTH, LINE, FrameReader, Framing
from thinkserver.wire.messages import Message, Request, Response

_Job = Callable[[], Any]


class Batch(Protocol):
    pending: bool
    """Some handler's writes are not committed yet."""
    lost: bool
    """After the batch: the writes that were pending have been undone."""


@coroutine
def _hand_over(job: _Job | None) -> Generator[_Job | None, Any, Any]:
    return (yield job)


class _Channel:
    """Suspends the dispatcher's coroutine, and hands its job to whoever is stepping it."""

    cancelled = False

    def __init__(self, framing: Framing, write: Callable[[bytes], None]) -> None:
        self._framing = framing
        self._write = write

    def notify(self, message: bytes) -> None:
        with suppress(BrokenPipeError):  # the next reply meets it too, and ends the server
            self._write(self._framing.wrap(message))

    def run(self, function: _Job, *, ordered: bool) -> Awaitable[Any]:
        return _hand_over(function)

    async def request(self, method: str, params: object) -> Response:
        raise ConnectionError("this transport cannot wait for the client")

    def until_input_ends(self) -> Awaitable[None]:
        return _hand_over(None)


class _Answer:
    """A message on its way to a reply. With no job and no reply, it waits for input to end."""

    __slots__ = ("_error", "_framing", "_value", "job", "reply", "steps")

    def __init__(self, steps: Coroutine[Any, Any, Any], framing: Framing) -> None:
        self.steps = steps
        self._framing = framing
        self.reply: bytes | None = None
        self._value: object = None
        self._error: Exception | None = None
        self.advance()

    def advance(self) -> None:
        self.job: _Job | None = None
        try:
            self.job = (
                self.steps.throw(self._error) if self._error else self.steps.send(self._value)
            )
        except StopIteration as done:
            self.reply = (
                self._framing.wrap(messages.encode_reply(done.value)) if done.value else b""
            )

    def work(self) -> None:
        if self.job:
            try:
                self._value, self._error = self.job(), None
            except Exception as error:
                self._error = error

    def finish(self) -> bytes:
        while self.job:
            self.advance()
            self.work()  # a JSON-RPC batch has a further job for each member
        return self.reply or b""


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
        self._channels = {framing: _Channel(framing, write) for framing in (LINE, CONTENT_LENGTH)}
        self._standing: dict[object, _Answer] = {}
        """Requests that stay open until they are cancelled or input ends, by id."""

    def serve(self, read: Callable[[], bytes]) -> None:
        """Return when input has ended and all of it is answered."""
        reader, answers = FrameReader(), deque[_Answer]()
        data = None
        while data != b"":
            data = read()
            for framing, message in [
                (f.framing, messages.parse(f.body)) for f in reader.feed(data)
            ]:
                answers.append(self._dispatch(framing, message))
                if isinstance(message, list):  # its later members must not be overtaken
                    self._settle(answers)
            self._settle(answers)
        for answer in self._standing.values():
            answer.advance()
            self._write(answer.finish())

    def _dispatch(self, framing: Framing, message: Message | list[Message]) -> _Answer:
        if self._standing:
            self._end_standing(cancelled_id(message))
        channel = self._channels[framing]
        self._dispatcher.peer.notify = channel.notify
        answer = _Answer(self._dispatcher.answer(message, channel), framing)
        if answer.job is None and answer.reply is None and isinstance(message, Request):
            self._end_standing(key := messages.id_key(message.id))
            self._standing[key] = answer
        return answer

    def _settle(self, answers: deque[_Answer]) -> None:
        while answers:
            group: list[_Answer] = []
            with self._batch() as batch:
                while answers and (batch.pending or not group):
                    group.append(answers.popleft())
                    group[-1].work()
            if batch.lost:  # again, with a commit and so a verdict for each
                for answer in group:
                    answer.work()
            self._write(b"".join([answer.finish() for answer in group]))

    def _end_standing(self, key: object) -> None:
        if key in self._standing:
            self._standing.pop(key).steps.close()
