"""Timestamps: RFC 3339 text, written in UTC and kept as they are when imported."""

import time
from datetime import datetime, timezone
from functools import lru_cache

import msgspec


def now() -> str:
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_to_the_second(seconds)}.{milliseconds:03}Z"


def ago(seconds: float) -> str:
    """It sorts among the results of `now`."""
    return f"{_to_the_second(int(time.time() - seconds))}.000Z"


def parse(timestamp: str) -> datetime:
    """A time with no zone counts as UTC. Raises ValueError."""
    try:
        moment = msgspec.convert(timestamp, datetime)
    except msgspec.ValidationError:
        moment = datetime.strptime(timestamp, "%Y-%m-%d")
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def seconds(timestamp: str) -> float:
    """Since 1970. 0 for what is no time."""
    try:
        return parse(timestamp).timestamp()
    except ValueError:
        return 0


def local(timestamp: str) -> str:
    """For a person: the date and the minute in this machine's zone. A bare date stays as it is."""
    try:
        moment = parse(timestamp).astimezone()
    except (ValueError, OverflowError, OSError):  # a year that this system's clock lacks
        return timestamp[:10]
    return moment.isoformat(" ", "minutes")[:16] if len(timestamp) > 10 else timestamp


@lru_cache(maxsize=1)
def _to_the_second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
