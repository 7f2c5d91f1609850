"""An issuer, replicas and their clients, all on loopback."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from conformance.interop import node
from tests.support import COMMAND, HANDSHAKE, MODERN, hello, message, meta, spawn, step
from tests.team.postgres import free_port

PUBLIC_URL = "https://think.example/mcp"
"""Only ever compared with a token's audience."""

_ON_MACHINE = (
    "import platform, sys; platform.node = lambda: {!r};"
    " from thinkserver.cli.main import main; sys.exit(main())"
)


def on_machine(name):
    """The command, as on a computer of that name."""
    return sys.executable, "-c", _ON_MACHINE.format(name)


def connect(url):
    import psycopg  # not at the top, as these tests are collected without the team extra too

    return psycopg.connect(url, autocommit=True, options="-c search_path=thinkserver")


def sql(url, statement):
    with connect(url) as db:
        result = db.execute(statement)
        return [row[0] for row in result] if result.description else None


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Response(NamedTuple):
    status: int
    headers: object
    body: object


def http(port, path, body=None, headers=None):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        content = response.read()
    if response.headers.get_content_type() == "text/event-stream":
        content = content.rpartition(b"data: ")[2]
    return Response(response.status, response.headers, json.loads(content or "null"))


class Issuer:
    def __init__(self, port=0, algorithm=("RS256",)):
        script = Path(__file__).with_name("issuer.mjs")
        self._process = subprocess.Popen(
            [node.executable(), script, str(port), PUBLIC_URL, *algorithm],
            cwd=node.modules().parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.url, self._key = self._process.stdout.readline().split()
        self.port = int(self.url.rpartition(":")[2])

    def token(self, scope="think:write:*", **claims):
        form = {"grant_type": "client_credentials", "scope": scope, "claims": json.dumps(claims)}
        headers = {
            "content-type": "application/x-www-form-urlencoded",
            "authorization": "Basic b25lOm9uZQ==",  # one:one
        }
        return http(self.port, "/token", urlencode(form), headers).body["access_token"]

    def unnamed_token(self, algorithm):
        """Signed with its key, but with no `kid`, which oidc-provider itself always sets."""
        import jwt

        claims = jwt.decode(self.token(), options={"verify_signature": False})
        return jwt.encode(claims, jwt.PyJWK.from_json(self._key).key, algorithm)

    def close(self):
        self._process.kill()
        self._process.communicate()


class Replica:
    def __init__(self, *flags, port=None):
        self.port = port or free_port()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close
        command = [COMMAND, "--http", str(self.port), *map(str, flags)]
        command += [] if "--log-format" in flags else ["--log-level", "debug"]
        self.process = spawn(command, stderr=self._log)
        until(lambda: "listening" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()

    def log(self):
        self._log.seek(0)
        return self._log.read().decode()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        self._log.close()


class Client:
    """It names the replica for each request, as a load balancer would."""

    def __init__(self, token, project="alpha", version=MODERN):
        self.path = f"/mcp/{project}"
        self._version = version
        self._headers = {"content-type": "application/json", "mcp-protocol-version": version}
        self._headers |= {"authorization": f"Bearer {token}"} if token else {}

    def prepared(self, method, **params):
        """The body and the headers of a request."""
        if self._version != MODERN:
            return json.dumps(message(method, **params)), self._headers
        mirrored = {"mcp-method": method} | (
            {"mcp-name": params["name"]} if "name" in params else {}
        )
        return json.dumps(message(method, _meta=meta(), **params)), self._headers | mirrored

    def post(self, replica, name="sequentialthinking", arguments=None):
        if self._version == HANDSHAKE and "mcp-session-id" not in self._headers:
            greeted = http(replica.port, self.path, json.dumps(hello()), self._headers)
            if greeted.status != 200:
                return greeted
            self._headers["mcp-session-id"] = greeted.headers["mcp-session-id"]
        arguments = step() if arguments is None else arguments
        request = self.prepared("tools/call", name=name, arguments=arguments)
        return http(replica.port, self.path, *request)

    def result(self, replica, name, **arguments):
        response = self.post(replica, name, arguments)
        assert response.status == 200, response
        return response.body["result"]

    def text(self, replica, name, **arguments):
        result = self.result(replica, name, **arguments)
        assert not result["isError"], result
        return result["content"][0]["text"]

    def think(self, replica, text="A step.", number=1, **more):
        return json.loads(self.text(replica, "sequentialthinking", **step(text, number, **more)))
