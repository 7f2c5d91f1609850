"""Run a server's HTTP form on a free loopback port."""

import secrets
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from conformance.client import neutral_environment

TOKEN = secrets.token_urlsafe()
AUTHORIZATION = f"Bearer {TOKEN}"

_START_SECONDS = 30


@contextmanager
def http_server(command: Sequence[str], token: str = TOKEN) -> Iterator[int]:
    """Adds `--http PORT` to the command, and yields the port once it answers.

    thinkserver's own command gets `token`, which by default goes with `AUTHORIZATION`.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    environment = neutral_environment() | {
        "DISABLE_THOUGHT_LOGGING": "true",
        "THINKSERVER_TOKEN": token,
    }
    with subprocess.Popen([*command, "--http", str(port)], env=environment) as server:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start listening")
                time.sleep(0.05)
            yield port
        finally:
            server.terminate()


def _answers(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
