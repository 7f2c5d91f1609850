"""What `setup --url` wants of the host."""

import os
import re
from argparse import Namespace
from pathlib import Path
from urllib.parse import urlsplit

from thinkserver.cli.arguments import UsageError
from thinkserver.cli.console import say
from thinkserver.hosts.claude_remote import RemoteClaudeCode, RemoteSetup
from thinkserver.hosts.host import Document
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.projects import checkout
from thinkserver.transports.http.access import is_loopback

_FLAGS = {"command", "host", "url", "yes", "remove", "project"}
_TOKEN_VARIABLE = "THINKSERVER_TOKEN"
_URL = r"https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d+)?/[\w.~%+@/-]+"
_WHAT_IS_SENT = (
    "In this repository, the hooks send that server your prompts, and the paths of the files that"
    " the agent reads and edits. They send no file's content. Prompts are not stored, unless they"
    " begin with `remember:`."
)


def remote_setup(arguments: Namespace, project: Project) -> RemoteSetup:
    if arguments.host != "claude-code":
        raise UsageError("--url is for claude-code, whose hooks can call a server")
    if others := vars(arguments).keys() - _FLAGS:
        raise UsageError(f"--{min(others).replace('_', '-')} does not go with --url")
    if project.folder is None:
        raise UsageError("with --url, --project must be a folder")
    entry = None if arguments.remove else _entry(arguments.url.strip())
    host = RemoteClaudeCode(project.folder)
    return RemoteSetup(host, Path(checkout.inspect(project).main or project.folder), entry)


def _entry(url: str) -> Document:
    if not re.fullmatch(_URL, url, re.ASCII):
        raise UsageError("--url: it must be like https://think.example/mcp/PROJECT, with no query")
    if url.startswith("http:") and not is_loopback(urlsplit(url).hostname):
        raise UsageError("--url: prompts would travel in the clear. Use https://, or loopback")
    say(_WHAT_IS_SENT)
    entry: Document = {"type": "http", "url": url}
    if os.environ.get(_TOKEN_VARIABLE, "").strip():
        say(
            f"Claude Code will send it {_TOKEN_VARIABLE}, so keep that set. It is not written down."
        )
        entry["headers"] = {"Authorization": f"Bearer ${{{_TOKEN_VARIABLE}}}"}
    return entry
