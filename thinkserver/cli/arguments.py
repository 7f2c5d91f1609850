"""The command line's grammar: a table of commands, and the flags that they share."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn

from thinkserver.cli import console
from thinkserver.log import LEVELS
from thinkserver.thinking.model.store_url import without_password
from thinkserver.toolsets.options import GUARD_MODES, TOOL_NAMES
from thinkserver.version import __version__

HOSTS = ("claude-desktop", "claude-code", "vscode", "cursor", "codex", "copilot", "gemini", "pi")
DEFAULT_RATE_LIMIT = 3000
IMPORTS = {
    "git": "following.run_follow",
    "adr": "following.run_follow",
    "claude-code": "transcripts.run_import_transcripts",
}
"""What runs `import --from`, as in `COMMANDS`."""

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


class UsageError(Exception):
    """A bad flag or setting. The message is one line, and the exit code 2."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A flag that was not given leaves no attribute, so it may stand on either side of the
        # subcommand. Abbreviations are off because a later flag would break them.
        super().__init__(
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
            formatter_class=_formatter,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{without_password(message)} (see {self.prog} --help)")


def _formatter(prog: str) -> argparse.HelpFormatter:
    """Left to find the width itself, argparse loads three compression libraries at every start."""
    return argparse.HelpFormatter(prog, width=(console.columns() or 100) - 2)


def positive(text: str) -> int:
    if not re.fullmatch(r"\s*0*[1-9][0-9]{0,14}\s*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _age(text: str) -> int:
    age = re.fullmatch(r"([0-9]{1,9}) ?([smhdw])", text.strip().lower())
    if age is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number and a unit: s, m, h, d or w")
    return int(age[1]) * _SECONDS[age[2]]


def _port(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) > 65_535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not re.fullmatch(r"[0-9]{1,5}", port) or int(port) > 65_535:
        raise argparse.ArgumentTypeError(f"{text!r} is not PORT or HOST:PORT")
    return host.strip("[]") or "127.0.0.1", int(port)


_Argument = Callable[[Any], object]
"""It adds itself to a parser, or to a group in one."""


def _argument(names: str, metavar: str | None, about: str = "", **options: Any) -> _Argument:
    return lambda to: to.add_argument(*names.split(), metavar=metavar, help=about, **options)


def _optional(names: str, metavar: str | None, about: str, **options: Any) -> _Argument:
    """A command's own, which has a value even if it is not given."""
    return _argument(names, metavar, about, **{"default": None} | options)


def _switch(flag: str, about: str, default: object = False) -> _Argument:
    return lambda to: to.add_argument(flag, action="store_true", default=default, help=about)


def _group(title: str, *members: _Argument) -> _Argument:
    return lambda to: _add(to.add_argument_group(title), *members)


def _either(*members: _Argument) -> _Argument:
    return lambda to: _add(to.add_mutually_exclusive_group(), *members)


def _add(to: object, *arguments: _Argument) -> None:
    for add in arguments:
        add(to)


_STORE_FLAGS = (
    _argument(
        "--storage-dir",
        "DIR",
        "where thoughts are kept (MCP_STORAGE_DIR; default: ~/.mcp_sequential_thinking)",
    ),
    _argument(
        "--store",
        "URL",
        "a team's postgresql://… database, or `local` for that folder (THINKSERVER_STORE;"
        " default: what `setup --store` chose for this repository, else local)",
    ),
    _argument(
        "--project",
        None,
        "a path or a name (THINKSERVER_PROJECT; default: the git work tree, else this folder)",
    ),
)
_TOOLSETS = f"of {', '.join(TOOL_NAMES)}; or all (THINKSERVER_TOOLSETS; default: core)"
_SERVER_FLAGS = (
    _argument("--toolsets", "LIST", _TOOLSETS),
    *_STORE_FLAGS,
    _switch("--memory", "keep no thought on disk (THINKSERVER_MEMORY)", argparse.SUPPRESS),
    _argument(
        "--guard",
        None,
        "for injection-like text in planning (default: redact)",
        choices=GUARD_MODES,
    ),
    _argument("--files-root", "DIR", "confine export_session and import_session to DIR"),
    _argument(
        "--log-level", None, "default: warning; with a login, info", type=str.lower, choices=LEVELS
    ),
    _argument("--log-format", None, "default: console", choices=("console", "json")),
    _group(
        "with the stages toolset",
        _argument("--seq-think-storage-dir", "DIR", "as --storage-dir"),
        _argument("--seq-think-max-bytes", "N", "of a result (default: 51200)", type=positive),
        _argument("--seq-think-max-lines", "N", "of a result (default: 2000)", type=positive),
        _argument("--seq-think-config-file", "FILE", "read instead of pi's settings files"),
        _argument("--seq-think-config", "FILE", "deprecated name of --seq-think-config-file"),
    ),
)
_RATE_LIMIT = f"requests a minute for each user (default: {DEFAULT_RATE_LIMIT})"
_CLAIM = "a claim that grants projects, as scope does: groups, realm_access.roles"
_HTTP_FLAGS = (
    _argument(
        "--http",
        "[HOST:]PORT",
        "serve HTTP at /mcp instead, to holders of THINKSERVER_TOKEN; on loopback, the default"
        " is a token that is made and kept in the storage folder",
        type=_address,
    ),
    _switch(
        "--no-token",
        "with --http on loopback, serve every account of this machine",
        argparse.SUPPRESS,
    ),
    _group(
        "with --http, for a login for each user",
        _argument("--oauth-issuer", "URL", "serve /mcp/PROJECT to holders of its tokens"),
        _argument("--public-url", "URL", "where clients reach /mcp: the tokens' audience"),
        _argument("--oauth-audience", "AUD", "a further audience, such as a client id"),
        _argument("--oauth-claim", "NAME", _CLAIM),
        _argument("--rate-limit", "N", _RATE_LIMIT, type=positive),
    ),
)

_HOST = _argument("host", "HOST", ", ".join(HOSTS), choices=HOSTS)
_SESSION, _TEXT = _argument("session", "SESSION"), _argument("text", "TEXT")
_OUTPUT = _optional("-o --output", "FILE", "default: stdout", default="-")
_ALL_PROJECTS = _switch("--all-projects", "not only this project")
_JSON, _YES = _switch("--json", "print JSON"), _switch("--yes", "do not ask first")
_FORMATS = ("text", "markdown", "mermaid", "html")


class Command:
    def __init__(
        self, run: str, summary: str, *own: _Argument, shared: tuple[_Argument, ...] = _STORE_FLAGS
    ) -> None:
        """`run` names a function of `cli.commands`, whose module is loaded only to run it."""
        self.run, self.summary, self.arguments = run, summary, (*own, *shared)


COMMANDS = {
    "sessions": Command(
        "listing.run_sessions",
        "list sessions, latest first",
        _ALL_PROJECTS,
        _JSON,
        _switch("--commits", "list the followed commits instead"),
        _switch("--trash", "list the cleared and replaced ones"),
    ),
    "search": Command(
        "listing.run_search",
        "find thoughts, best first",
        _argument("words", "WORDS", nargs="+"),
        _ALL_PROJECTS,
        _JSON,
        _optional("--limit", "N", "default: 10", type=positive, default=10),
    ),
    "show": Command(
        "show.run_show",
        "print a session",
        _optional("session", "SESSION", "default: the latest", nargs="?"),
        _optional("--format", None, "default: text", choices=_FORMATS, default="text"),
        _switch("--original", "show what was masked or redacted"),
        _OUTPUT,
    ),
    "why": Command(
        "listing.run_why",
        "list the decisions behind a file, line or function",
        _argument("file", "FILE[:LINE]|NAME"),
        _JSON,
    ),
    "watch": Command(
        "watch.run_watch", "follow thoughts as they are recorded", _ALL_PROJECTS, _JSON
    ),
    "ui": Command(
        "ui.run_ui",
        "browse the decisions in a web page",
        _optional("--port", "N", "default: the same at every start", type=_port),
        _switch("--no-open", "do not open the browser"),
    ),
    "export": Command("documents.run_export", "write a session as JSON", _SESSION, _OUTPUT),
    "note": Command(
        "corrections.run_note",
        "record a decision of your own, and print its id",
        _TEXT,
        _optional("--title", "T", "default: its first sentence"),
        _optional(
            "--file",
            "PATH",
            "one that it is about; may be repeated",
            dest="files",
            action="append",
            default=[],
        ),
        _optional("--replaces", "SESSION", "one that it overturns"),
    ),
    "conclude": Command(
        "corrections.run_conclude", "finish a session, or correct its conclusion", _SESSION, _TEXT
    ),
    "retire": Command(
        "corrections.run_retire",
        "stop a decision from being recalled",
        _SESSION,
        _either(
            _optional("--by", "SESSION", "the one that takes its place"),
            _switch("--undo", "let it stand again"),
        ),
    ),
    "rename": Command(
        "corrections.run_rename", "set a session's title", _SESSION, _argument("title", "TITLE")
    ),
    "import": Command(
        "documents.run_import",
        "read in a JSON file, or what a repository holds",
        _optional("file", "FILE", "- for stdin; with --from adr, a folder", nargs="?"),
        _optional(
            "--from",
            None,
            "follow its commits or its decision records, or add its past conversations",
            dest="source",
            choices=IMPORTS,
        ),
        _optional("--since", "WHEN", "with git: a date or a commit (default: the latest 2,000)"),
        _switch("--remove", "with git or adr: stop following, and take them out"),
        _optional("--session", "NAME", 'default: the file\'s own, else "default"'),
    ),
    "copy": Command(
        "copy.run_copy",
        "add this project's sessions to another store",
        _argument("--to", "URL", "a store's URL, or a folder", required=True),
        _optional("sessions", "SESSION", "default: all", nargs="*", default=[]),
        _switch("--dry-run", "list what would go, and send none of it"),
        _ALL_PROJECTS,
    ),
    "restore": Command("removal.run_restore", "bring a session back from the trash", _SESSION),
    "delete": Command(
        "removal.run_delete",
        "erase a session, and its copies in the trash",
        _SESSION,
        _switch("--trash", "erase only the copies in the trash"),
        _YES,
    ),
    "prune": Command(
        "removal.run_prune",
        "erase old sessions, trashed ones too",
        _optional("--older-than", "AGE", "such as 12h, 30d or 8w", type=_age),
        _optional("--author", "NAME", "erase this person's thoughts instead"),
        _ALL_PROJECTS,
        _YES,
    ),
    "setup": Command(
        "setup.run_setup",
        "add the server and its hooks to a host",
        _HOST,
        _YES,
        _argument("--url", "URL", "claude-code: use that server in this repository instead"),
        _switch("--remove", "take them out again"),
        shared=_SERVER_FLAGS,
    ),
    "off": Command("switch.run_switch", "store and recall nothing in this repository"),
    "on": Command("switch.run_switch", "undo `off`"),
    "config": Command(
        "setup.run_config",
        "print the entry to paste into a host's configuration",
        _HOST,
        shared=_SERVER_FLAGS,
    ),
    "doctor": Command(
        "doctor.run_doctor", "check the install, the store and the settings", shared=_SERVER_FLAGS
    ),
    "hook": Command(
        "hook.run_hook", "answer a host's hook event, read from stdin", _HOST, shared=_SERVER_FLAGS
    ),
}


def parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="thinkserver",
        usage="%(prog)s [options]\n       %(prog)s COMMAND [options]",
        description="An MCP server where an agent thinks step by step and gets its reasoning back"
        " later. With no command, it serves an MCP host on stdin and stdout.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    _add(parser, *_SERVER_FLAGS, *_HTTP_FLAGS)
    # A host waits for the server and for hooks, so they are spared the other commands' grammar.
    first = argv[0] if argv else "--"
    if first.startswith("--") and not {"-h", "--help"} & set(argv):
        parsed, rest = parser.parse_known_args(argv, argparse.Namespace(command=None))
        if not rest:
            return parsed
    commands = parser.add_subparsers(
        dest="command", title="commands", metavar="COMMAND", prog="thinkserver"
    )
    for name in [first] if first in COMMANDS else COMMANDS:
        summary = COMMANDS[name].summary
        sentence = f"{summary[0].upper()}{summary[1:]}."
        _add(
            commands.add_parser(name, help=summary, description=sentence), *COMMANDS[name].arguments
        )
    parsed = parser.parse_args(argv, argparse.Namespace(command=None))
    if parsed.command == "import":
        _check_import(parsed)
    return parsed


def _check_import(parsed: argparse.Namespace) -> None:
    if parsed.source is None and parsed.file is None:
        raise UsageError("import needs a FILE, or --from (see thinkserver import --help)")
    allowed_with: dict[str, tuple[object, tuple[str | None, ...]]] = {
        "a FILE": (parsed.file, (None, "adr")),
        "--session": (parsed.session, (None,)),
        "--since": (parsed.since, ("git",)),
        "--remove": (parsed.remove, ("git", "adr")),
    }
    for name, (value, sources) in allowed_with.items():
        if value not in (None, False) and parsed.source not in sources:
            other = f"--from {parsed.source}" if parsed.source else "a FILE"
            raise UsageError(f"{name} does not go with {other}")
    if parsed.remove and (parsed.file or parsed.since):
        raise UsageError("--remove takes all of them out, and goes with no folder or --since")


def with_hosts_toolsets(given: argparse.Namespace) -> argparse.Namespace:
    """Unless others are named, pi gets the tools that its own extension has."""
    if getattr(given, "host", None) != "pi" or hasattr(given, "toolsets"):
        return given
    return argparse.Namespace(**vars(given), toolsets="stages")
