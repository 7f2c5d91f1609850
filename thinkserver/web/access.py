"""Who is let in: a browser on this machine that was given the secret.

Loopback is open to every user of the machine, and to any site whose name is made to resolve to it.
The secret keeps out the first, and the check of `Host` the second.

A browser sends a cookie to every port of its host, but only for addresses under the cookie's path.
So the pages lie under a root that cannot be guessed, the cookie is for that root alone, and a page
needs both. A server on another port cannot name the root, and a screenshot lacks the cookie.

Anyone may take the port while the viewer is stopped, and is then sent what open tabs send. So all
that a browser holds ends with the run. Only the key lasts, and that is never sent: with it a second
command checks who listens, and works out that run's secret by itself.
"""

import hmac
import re
import secrets
from collections.abc import Iterable

PARAMETER = "token"
PROOF = "/proof"

_COOKIE_SECONDS = 30 * 86_400
# Below the ports that systems give to outgoing connections.
_USUAL_PORTS = range(20_000, 30_000)

# Any port, since a tunnel may bring the viewer to another one.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)


def is_loopback(hosts: list[str]) -> bool:
    return len(hosts) == 1 and _LOOPBACK.fullmatch(hosts[0]) is not None


def usual_port(key: str) -> int:
    """The same at every start, and seldom another user's."""
    return _USUAL_PORTS[int(_signed(key, "port"), 16) % len(_USUAL_PORTS)]


class Access:
    def __init__(self, key: str, port: int, run: str | None = None) -> None:
        """`run` is that of a viewer which listens already."""
        self.port = port
        self._run = run or secrets.token_hex(16)
        self._key = _signed(key, f"run {port} {self._run}")
        self.secret = _signed(self._key, "secret")[:32]
        """Earns the cookie."""
        self.root = f"/{_signed(self._key, 'root')[:20]}"
        self.mark = _signed(self._key, "mark")[:32]
        """Tells an open tab who answered. Browsers receive it, and never send it."""
        self._spent: set[str] = set()
        self._cookie = f"thinkserver={_signed(self._key, 'cookie')}"
        # Lax, since a strict cookie is held back when the address is a link on another site's page.
        self.set_cookie = (
            f"{self._cookie}; Path={self.root}; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Lax"
        )

    @classmethod
    def proven(cls, key: str, port: int, challenge: str, proof: str) -> "Access | None":
        """That of the viewer which gave this proof, if it has the key and that very port."""
        access = cls(key, port, proof.partition(" ")[0])
        return access if _are_equal(proof, access.proof(challenge)) else None

    def proof(self, challenge: str) -> str:
        return f"{self._run} {_signed(self._key, f'proof {challenge}')}"

    def ticket(self, serial: str | None = None) -> str:
        """Stands for the secret once. For a browser's command line, which every user can read."""
        serial = serial or secrets.token_hex(8)
        return f"{serial}-{_signed(self._key, f'ticket {serial}')[:32]}"

    def admits_token(self, token: str) -> bool:
        if token not in self._spent and _are_equal(token, self.ticket(token.partition("-")[0])):
            self._spent.add(token)
            return True
        return _are_equal(token, self.secret)

    def admits_cookies(self, headers: Iterable[str]) -> bool:
        # SimpleCookie gives up at another local program's cookie that it cannot parse.
        cookies = (cookie.strip() for header in headers for cookie in header.split(";"))
        return any(_are_equal(cookie, self._cookie) for cookie in cookies)


def _signed(key: str, text: str) -> str:
    return hmac.digest(key.encode(), text.encode(), "sha256").hex()


def _are_equal(sent: str, expected: str) -> bool:
    return secrets.compare_digest(sent.encode(), expected.encode())
