"""A user with an empty home, one repository, and a host whose model follows a script."""

import json
import os
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from conformance.client import THINKSERVER
from conformance.interop import node
from conformance.interop.hosts.model import Call, Json, ModelServer, Script, Turn

TIMEOUT_SECONDS = 180
IDENTITY = ("-c", "user.name=interop", "-c", "user.email=interop@example.invalid")


def modules() -> Path:
    return node.modules(Path(__file__).parent)


class ScratchUser(ABC):
    """Nothing of the real user's environment reaches the host."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="thinkserver-")
        self._model = ModelServer(self.respond)
        self.model_url = self._model.url
        self.home = Path(self._scratch.name).resolve()
        self.folder = self.home / "a project"
        """Where commands run."""
        self.programs = self.home / "bin"
        tools = [self.programs, Path(node.executable()).parent, Path(sys.executable).parent]
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(self.home),
            "PATH": os.pathsep.join(map(str, [*tools, os.defpath])),
        }
        self.script: Iterator[Turn] = iter(())
        self.sub_agents: dict[str, Iterator[Turn]] = {}
        """The script of each, by its prompt."""
        self.requests: list[Json] = []
        self.programs.mkdir()
        self.make_repository(self.folder)

    def make_repository(self, folder: Path) -> None:
        folder.mkdir()
        self.run("git", "init", folder)
        self.run("git", "-C", folder, *IDENTITY, "commit", "--allow-empty", "--message", "Begin")

    def close(self) -> None:
        self._model.shutdown()
        self._model.server_close()
        self._scratch.cleanup()

    def install(self, name: str, pattern: str) -> None:
        (self.programs / name).symlink_to(min(modules().glob(pattern)))

    def run(self, *command: str | Path) -> str:
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert done.returncode == 0, f"{command} said: {done.stdout}{done.stderr}"
        return done.stdout

    def thinkserver(self, *arguments: str) -> str:
        return self.run(THINKSERVER, *arguments)

    def sessions(self) -> list[list[str]]:
        """The texts of each stored session."""
        listed: list[Any] = json.loads(self.thinkserver("sessions", "--json"))
        exports = (json.loads(self.thinkserver("export", each["name"])) for each in listed)
        return sorted([thought["thought"] for thought in each["thoughts"]] for each in exports)

    def ask(self, *prompts: str, script: Script = (), resume: bool = False) -> str:
        """Hold a conversation, or go on with the last. Returns the model's last request as JSON."""
        self.script, self.requests = iter(script), []
        self.converse(prompts, resume=resume)
        return json.dumps(self.requests[-1])

    def next_turn(self, request: Json) -> Turn:
        self.requests.append(request)
        return next(self.script, "Done.")

    @abstractmethod
    def converse(self, prompts: tuple[str, ...], *, resume: bool) -> None: ...

    @abstractmethod
    def writing(self, path: str, content: str) -> Call:
        """This and the next two call the host's own tools."""

    @abstractmethod
    def reading(self, path: str) -> Call: ...

    @abstractmethod
    def editing(self, path: str, old: str, new: str) -> Call: ...

    @abstractmethod
    def respond(self, path: str, request: Json) -> list[Json] | None:
        """The model's answer, in the form of the host's API."""
