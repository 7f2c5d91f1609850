"""Timestamps: RFC 3339 text, written in UTC and kept as they are when imported."""

import time
from datetime import datetime, timezone
from functools import lru_cache

import msgspec


def now() -> str:
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_to_the_second(seconds)}.{milliseconds:03}Z"


def parse(timestamp: str) -> datetime:
    """A time with no zone counts as UTC. Raises ValueError."""
    try:
        moment = msgspec.convert(timestamp, datetime)
    except msgspec.ValidationError:
        moment = datetime.strptime(timestamp, "%Y-%m-%d")
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


@lru_cache(maxsize=1)
def _to_the_second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
