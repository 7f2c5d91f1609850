"""Who may read: a browser on this machine that was given the secret.

Loopback is open to every user of the machine, and to any site whose name is made to resolve to it.
The secret keeps out the first, and the check of `Host` the second.
"""

import re
import secrets
from collections.abc import Iterable

PARAMETER = "token"

# Any port, since a tunnel may bring the viewer to another one.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)


def is_loopback(hosts: list[str]) -> bool:
    return len(hosts) == 1 and _LOOPBACK.fullmatch(hosts[0]) is not None


class Access:
    def __init__(self, port: int) -> None:
        self.secret = secrets.token_urlsafe(24)
        self._tickets: set[str] = set()
        # A browser shares cookies between ports, and two viewers may run at once.
        self._cookie = f"thinkserver-{port}={self.secret}"
        self.set_cookie = f"{self._cookie}; Path=/; HttpOnly; SameSite=Strict"

    def ticket(self) -> str:
        """Stands for the secret once. For a browser's command line, which every user can read."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return ticket

    def admits_token(self, token: str) -> bool:
        try:
            self._tickets.remove(token)
        except KeyError:
            return _are_equal(token, self.secret)
        return True

    def admits_cookies(self, headers: Iterable[str]) -> bool:
        # SimpleCookie gives up at another local program's cookie that it cannot parse.
        cookies = (cookie.strip() for header in headers for cookie in header.split(";"))
        return any(_are_equal(cookie, self._cookie) for cookie in cookies)


def _are_equal(sent: str, expected: str) -> bool:
    return sent.isascii() and secrets.compare_digest(sent, expected)
