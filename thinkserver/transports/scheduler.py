"""One client's requests as asyncio tasks: their number, their order and their cancellation."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.client import ClientState, Identity
from thinkserver.protocol.dispatch import Dispatcher, cancelled_id
from thinkserver.transports.threads import outlast_cancellation, run_in_line, run_in_thread
from thinkserver.wire import messages
from thinkserver.wire.messages import Malformed, Message, Notification, Reply, Request, Response

T = TypeVar("T")

MAX_RUNNING = 64
ASK_TIMEOUT_SECONDS = 600

Send = Callable[[bytes, bool], None]
"""Takes a message for the client, and whether it may be dropped. Called on the event loop."""
Deliver = Callable[[Reply | list[Reply]], Awaitable[None]]


class Scheduler:
    def __init__(self, catalog: Catalog, client: ClientState) -> None:
        self.client = client
        self.tasks: dict[asyncio.Task[None], _Channel] = {}
        self.in_order = asyncio.Lock()  # first come, first served
        self.input_ended = asyncio.Event()
        self.dispatcher = Dispatcher(catalog, client)
        self.asked: dict[object, asyncio.Future[Response]] = {}
        """The server's requests that await the client's response, by id."""
        self._running = asyncio.Semaphore(MAX_RUNNING)

    def receive(
        self,
        message: Message | list[Message],
        identity: Identity | None,
        send: Send | None,
        deliver: Deliver,
    ) -> asyncio.Task[None] | None:
        """Start on `message`. Returns the task that will `deliver` its reply, if one may."""
        for each in message if isinstance(message, list) else [message]:
            self._settle_or_cancel(each)
        if isinstance(message, Notification):
            self.dispatcher.heed(message, identity)
        if not isinstance(message, list) and not expects_reply(message):
            return None
        channel = _Channel(self, identity, send, message if isinstance(message, Request) else None)
        task = channel.loop.create_task(self._answer(message, channel, deliver))
        self.tasks[task] = channel
        task.add_done_callback(self.tasks.pop)
        return task

    def send_unsolicited(self, send: Send) -> None:
        """Choose where notifications go that belong to no request."""
        self.client.subscriber.notify = _Channel(self, None, send, None).notify

    def cancel(self, task: asyncio.Task[None]) -> None:
        if channel := self.tasks.get(task):
            channel.cancelled = channel.silenced = True
            task.cancel()

    def end_input(self) -> None:
        """The client will send no more, so nothing may wait for it."""
        self.input_ended.set()
        for asked in self.asked.values():
            asked.cancel()

    def disconnect(self) -> None:
        """Enough to close a scheduler that has no tasks."""
        self.end_input()
        self.dispatcher.close()

    async def close(self) -> None:
        """Cancel what is running, and wait until it has stopped."""
        self.end_input()
        tasks = [task for task in self.tasks if not task.done()]
        for task in tasks:
            # On the loop's next turn, so that a standing request can first send its result.
            task.get_loop().call_soon(self.cancel, task)
        try:
            await outlast_cancellation(*tasks)
        finally:
            self.disconnect()

    def _settle_or_cancel(self, message: Message) -> None:
        """Responses and cancellations act at once, ahead of the requests that wait."""
        if isinstance(message, Response):
            asked = self.asked.get(messages.id_key(message.id))
            if asked and not asked.done():
                asked.set_result(message)
        elif (request_id := cancelled_id(message)) is not None:
            for task, channel in self.tasks.items():
                if channel.answering and messages.id_key(channel.answering.id) == request_id:
                    self.cancel(task)

    async def _answer(
        self, message: Message | list[Message], channel: "_Channel", deliver: Deliver
    ) -> None:
        async with self._running:
            try:
                reply = await self.dispatcher.answer(message, channel)
            except asyncio.CancelledError:
                if channel.silenced or not isinstance(message, Request):
                    raise
                # The handler awaited something that was cancelled, and the client still waits.
                reply = Reply.failure(message.id, messages.INTERNAL_ERROR, "The work was cancelled")
            finally:
                if channel.has_turn:
                    self.in_order.release()
            if reply is not None and not channel.silenced:
                await deliver(reply)


def expects_reply(message: Message) -> bool:
    return isinstance(message, Request | Malformed)


class _Channel:
    def __init__(
        self,
        scheduler: Scheduler,
        identity: Identity | None,
        send: Send | None,
        answering: Request | None,
    ) -> None:
        self.identity = identity
        self.answering = answering
        self.loop = asyncio.get_running_loop()
        self.cancelled = False
        self.silenced = False
        """Nobody wants the reply. A handler that ran out of time is cancelled, and not this."""
        self.has_turn = False
        self._scheduler = scheduler
        self._send = send

    def notify(self, message: bytes) -> None:
        try:
            on_loop = asyncio.get_running_loop() is self.loop
        except RuntimeError:
            on_loop = False
        if not on_loop:
            with suppress(RuntimeError):  # the loop has closed
                self.loop.call_soon_threadsafe(self.notify, message)
        elif self._send and not self.silenced:
            self._send(message, True)

    async def take_turn(self) -> None:
        if not self.has_turn:
            self.has_turn = await self._scheduler.in_order.acquire()

    async def run(self, function: Callable[[], T], *, ordered: bool, abandon: bool = False) -> T:
        if not ordered:
            return await run_in_thread(function, self._tell_handler_to_stop, abandon=abandon)
        await self.take_turn()
        return await run_in_line(function, self._tell_handler_to_stop)

    def _tell_handler_to_stop(self) -> None:
        self.cancelled = True

    async def request(
        self, method: str, params: object, timeout: float = ASK_TIMEOUT_SECONDS
    ) -> Response:
        if self._send is None:
            raise ConnectionError("this connection has no way to send the client a request")
        # Random, because over HTTP the response may reach another process that is asking too.
        request_id = f"server-{secrets.token_hex(8)}"
        asked: asyncio.Future[Response] = self.loop.create_future()
        self._scheduler.asked[request_id] = asked
        try:
            if not self._scheduler.input_ended.is_set():
                self._send(messages.encode_call(method, params, request_id), False)
                await asyncio.wait([asked], timeout=timeout)
        finally:
            del self._scheduler.asked[request_id]
        if asked.cancelled() or not asked.done():
            raise ConnectionError("the client did not answer")
        return asked.result()

    def request_blocking(self, method: str, params: object, timeout: float) -> Response:
        asking = self.request(method, params, timeout)
        return asyncio.run_coroutine_threadsafe(asking, self.loop).result()

    async def until_input_ends(self) -> None:
        await self._scheduler.input_ended.wait()
