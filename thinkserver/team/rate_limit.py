"""How many requests each user may make."""

import time
from collections import OrderedDict

_MINUTE = 60


class RateLimit:
    """A minute's worth may come at once, and the allowance then refills evenly. For one thread."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._left: OrderedDict[str, tuple[float, float]] = OrderedDict()
        """Each user's allowance and when it was counted, the longest ago first."""

    def wait_for(self, user: str) -> float:
        """0 if a request may be made now, which it counts. Otherwise the seconds until one may."""
        now, per_second = time.monotonic(), self.per_minute / _MINUTE
        while self._left and next(iter(self._left.values()))[1] < now - _MINUTE:
            self._left.popitem(last=False)  # its allowance is full again
        left, counted_at = self._left.pop(user, (self.per_minute, now))
        left = min(self.per_minute, left + (now - counted_at) * per_second)
        self._left[user] = (left - 1 if left >= 1 else left, now)
        return max(0, 1 - left) / per_second
