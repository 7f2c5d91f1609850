"""Drive the installed command as a host or a person would."""

import json
import os
import platform
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from tests.forking import COMMAND, spawn
from tests.needs import need

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
MODERN, HANDSHAKE = "2026-07-28", "2025-11-25"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
TRACE = json.loads((CASES / "trace.json").read_text("utf-8"))


def meta(version=MODERN, **capabilities):
    return {VERSION_KEY: version, CAPABILITIES_KEY: capabilities}


def message(method, request_id=1, **params):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def hello(version=HANDSHAKE, **capabilities):
    client = {"name": "tests", "version": "1"}
    return message(
        "initialize", 0, protocolVersion=version, capabilities=capabilities, clientInfo=client
    )


def modern_call(name, arguments=None, request_id=1, **params):
    params.setdefault("_meta", meta())
    return message("tools/call", request_id, name=name, arguments=arguments or {}, **params)


def step(text="A step.", number=1, **more):
    basics = {"thought": text, "thoughtNumber": number, "totalThoughts": 9}
    return basics | {"nextThoughtNeeded": True} | more


def line(value):
    return json.dumps(value).encode() + b"\n"


def text_of(reply):
    return reply["result"]["content"][0]["text"]


def stored_texts(storage):
    if (url := os.environ.get("THINKSERVER_STORE")) and not (storage / "thinkserver.db").exists():
        from tests.team.support import sql  # which imports this module

        return sql(url, "SELECT text FROM thoughts ORDER BY id")
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        return [text for (text,) in db.execute("SELECT text FROM thoughts ORDER BY id")]


def holding(storage, word):
    """The files in which it is found. Windows refuses a read of a lock, which holds no text."""
    files = (it for it in storage.iterdir() if it.is_file() and it.stat().st_size)
    files = (it for it in files if not it.name.endswith("-shm"))
    return [file.name for file in files if word.encode() in file.read_bytes()]


def bound_by_modes():
    """The command, without the capability that lets root ignore a file's mode."""
    is_root = sys.platform == "linux" and os.geteuid() == 0
    return [*["setpriv", "--bounding-set=-dac_override"] * is_root, COMMAND]


def run(*arguments, stdin="", env=None, timeout=None, **options):
    command = [COMMAND, *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with spawn(command, encoding="utf-8", env=os.environ | (env or {}), **pipes, **options) as it:
        try:
            said = it.communicate(stdin, timeout)
        finally:
            it.kill()
    return subprocess.CompletedProcess(command, it.returncode, *said)


def output(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def git(folder, *arguments):
    need("git")
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    command = ["git", *identity, "-c", "protocol.file.allow=always", *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, check=True, capture_output=True, text=True
    ).stdout.strip()


def commit(folder, files):
    """Writes each file, or removes it for None, and returns the new commit."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink() if content is None else (folder / name).write_text(content)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", "A change")
    return git(folder, "rev-parse", "HEAD")


def make_empty_repository(folder):
    """What `git init` makes, without the cost of running it."""
    for name in ("objects", "refs"):
        (folder / ".git" / name).mkdir(parents=True)
    (folder / ".git/HEAD").write_text("ref: refs/heads/trunk\n")
    (folder / ".git/config").write_text("[core]\nrepositoryformatversion = 0\n")
    (folder / ".git/description").touch()


def make_repository(folder, origin=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--initial-branch", "trunk")
    commit(folder, {})
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def listed(*flags, **options):
    """The rows of `sessions --json`, by name."""
    return {row["name"]: row for row in json.loads(output("sessions", "--json", *flags, **options))}


def project_name(folder, origin=None):
    """What the test's store calls it. A shared one puts the origin, or the machine, first."""
    place = f"{origin or platform.node()}:" if "THINKSERVER_STORE" in os.environ else ""
    return f"{place}{folder}"


def load(name, *texts, **more):
    thoughts = [step(text, number, **more) for number, text in enumerate(texts, 1)]
    return output("import", "-", "--session", name, stdin=json.dumps(thoughts))


def watching(start):
    watcher = start("watch", "--json", version=None, stderr=subprocess.PIPE)
    while b"Watching" not in watcher.process.stderr.readline():
        pass
    return watcher


def replay(host, recording):
    """Calls everything in a recording, and compares each result."""
    for number, case in enumerate(recording, 2):
        result = host.call(case["tool"], case["arguments"])
        assert result["isError"] == case["is_error"], f"line {number}"
        if case["result"] is not None:
            yield json.loads(result["content"][0]["text"]), case["result"]


def recording(name):
    head, *cases = map(json.loads, (CASES / name).read_text("utf-8").splitlines())
    return head["env"], cases


class Host:
    def __init__(self, *flags, version=HANDSHAKE, env=None, command=(COMMAND,), **options):
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - closed by kill
        self.process = spawn(
            [*command, *map(str, flags)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | (env or {}),
            **{"stderr": self._stderr} | options,
        )
        self._ids = count(1)
        self._meta = {"_meta": meta()} if version == MODERN else {}
        if version and version != MODERN:
            self.greeting = self.exchange(hello(version))["result"]

    def send(self, data):
        self.process.stdin.write(data if isinstance(data, bytes) else line(data))
        self.process.stdin.flush()

    def read(self):
        return json.loads(self.process.stdout.readline())

    def exchange(self, data):
        self.send(data)
        return self.read()

    def request(self, method, **params):
        sent = message(method, next(self._ids), **self._meta | params)
        reply = self.exchange(sent)
        while reply.get("method", "").endswith("/list_changed"):
            reply = self.read()
        assert reply["id"] == sent["id"]
        return reply

    def result(self, method, **params):
        return self.request(method, **params)["result"]

    def call(self, name, arguments):
        return self.result("tools/call", name=name, arguments=arguments)

    def text(self, name, /, **arguments):
        result = self.call(name, arguments)
        assert not result["isError"], result
        return result["content"][0]["text"]

    def data(self, name, /, **arguments):
        return json.loads(self.text(name, **arguments))

    def error(self, name, /, **arguments):
        result = self.call(name, arguments)
        assert result["isError"], result
        return result["content"][0]["text"]

    def think(self, text="A step.", number=1, **more):
        return self.data("sequentialthinking", **step(text, number, **more))

    def decide(self, name, *texts, **first):
        """Records a whole session, whose last text concludes it. Returns the first result."""
        results = [
            self.think(text, number, sessionId=name, nextThoughtNeeded=number < len(texts), **more)
            for number, text in enumerate(texts, 1)
            for more in [first if number == 1 else {}]
        ]
        return results[0]

    def think_trace(self, **more):
        for thought in TRACE["thoughts"]:
            self.data("sequentialthinking", **thought, **more)

    def stop(self):
        """Ends input, and returns what the server wrote to stderr."""
        self.process.stdin.close()
        assert self.process.wait() == 0
        return self.stderr()

    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read().decode()

    def kill(self):
        self.process.kill()
        self.process.wait()
        if sys.platform == "win32" and not self.process.stdout.closed:
            self.process.stdout.read()  # that was a launcher, and Python ends a moment after it
        for stream in (self.process.stdin, self.process.stdout, self.process.stderr, self._stderr):
            with suppress(OSError, AttributeError):
                stream.close()
