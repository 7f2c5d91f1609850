"""Whether the store answers."""

import asyncio
from collections.abc import Callable

from thinkserver.log import Log
from thinkserver.team.single_flight import SingleFlight
from thinkserver.thinking.model.errors import StoreError


class Health:
    """Anyone may ask, so one probe runs at a time, and only the log learns the cause."""

    def __init__(self, probe: Callable[[], object], log: Log, *, is_ready: bool) -> None:
        """`probe` blocks, and raises `StoreError`."""
        self.is_ready = is_ready
        """False while the server needs something that only a good probe brings."""
        self.is_good = SingleFlight(self._check)
        self._probe = probe
        self._log = log
        self._cause: str | None = None

    async def _check(self) -> bool:
        try:
            await asyncio.to_thread(self._probe)
            self._cause, self.is_ready = None, True
        except StoreError as error:
            if self._cause != str(error):
                self._log.warning("store does not answer", cause=str(error))
            self._cause = str(error)
        return self._cause is None
