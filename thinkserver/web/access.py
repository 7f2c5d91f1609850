"""Who may read: a browser on this machine that was given the secret.

Loopback is open to every user of the machine, and to any site whose name is made to resolve to it.
The secret keeps out the first, and the check of `Host` the second.

A browser sends a cookie to every port of its host, but only for addresses under the cookie's path.
So the pages lie under a root that cannot be guessed, the cookie is for that root alone, and a page
needs both. A server on another port cannot name the root, and a bookmark or a screenshot lacks the
cookie. Both follow from a key and the port, so they last as long as those do.
"""

import hmac
import re
import secrets
from collections.abc import Iterable

PARAMETER = "token"

_COOKIE_SECONDS = 400 * 86_400  # the most that browsers allow

# Any port, since a tunnel may bring the viewer to another one.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)


def is_loopback(hosts: list[str]) -> bool:
    return len(hosts) == 1 and _LOOPBACK.fullmatch(hosts[0]) is not None


class Access:
    def __init__(self, key: str, port: int) -> None:
        def derived(purpose: str) -> str:
            return hmac.digest(key.encode(), f"{purpose} {port}".encode(), "sha256").hex()

        self.secret = secrets.token_urlsafe(24)
        """Earns the cookie. It is printed, and so is good only until this viewer stops."""
        self.root = f"/{derived('root')[:20]}"
        self._tickets: set[str] = set()
        self._cookie = f"thinkserver={derived('cookie')}"
        # Lax, since a strict cookie is held back when the address is a link on another site's page.
        self.set_cookie = (
            f"{self._cookie}; Path={self.root}; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Lax"
        )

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
