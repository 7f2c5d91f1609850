"""The command line's grammar: a table of commands, and tables of their arguments."""

import argparse
import os
import re
from typing import Any, NoReturn

from thinkserver.cli import console
from thinkserver.cli.settings import DEFAULT_RATE_LIMIT, UsageError, positive
from thinkserver.hosts.names import HOSTS
from thinkserver.log import LEVELS
from thinkserver.thinking.model.store_url import without_password
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.toolsets.options import GUARD_MODES, TOOL_NAMES
from thinkserver.version import __version__

FORMATS = ("text", "markdown", "mermaid", "html")
_REVIEWS = ("text", "markdown")

_GROUPS = {
    "every day": {
        "why": ("why", "list the decisions behind a file, line, function or change"),
        "search": ("listing", "find thoughts, best first"),
        "sessions": ("listing", "list sessions, latest first"),
        "show": ("documents", "print a session"),
        "note": ("corrections", "record a decision of your own, and print its id"),
        "ui": ("ui", "browse the decisions in a web page"),
        "watch": ("watch", "follow thoughts as they are recorded"),
    },
    "setting up": {
        "setup": ("setup", "add the server and its hooks to a host"),
        "import": ("documents", "read in what a repository holds, or a JSON file"),
        "doctor": ("doctor", "check the install, the store and the settings"),
        "off": ("switch", "store and recall nothing in this repository"),
        "on": ("switch", "undo `off`"),
        "config": ("setup", "print the entry to paste into a host's configuration"),
        "hook": ("hook", "answer a host's hook event, read from stdin"),
    },
    "correcting": {
        "conclude": ("corrections", "finish a session, or correct its conclusion"),
        "retire": ("corrections", "stop a decision from being recalled"),
        "rename": ("corrections", "set a session's title"),
    },
    "moving and erasing": {
        "export": ("documents", "write a session as JSON"),
        "copy": ("copy", "add this project's sessions to another store"),
        "restore": ("removal", "bring a session back from the trash"),
        "delete": ("removal", "erase a session, and its copies in the trash"),
        "prune": ("removal", "erase old sessions, trashed ones too"),
    },
}
COMMANDS = {name: command for group in _GROUPS.values() for name, command in group.items()}
"""The module of `cli.commands` that has its `run_NAME`, and what it does."""
IMPORTS = {
    "git": ("following", "run_follow"),
    "adr": ("following", "run_follow"),
    "claude-code": ("transcripts", "run_import_transcripts"),
}
"""What runs `import --from`."""

_SERVER = "server"
"""Among an argument's commands, it stands for running with none."""
_SERVING = f"{_SERVER} setup config doctor hook"
_ALL = " ".join([_SERVER, *COMMANDS])

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Abbreviations are off because a later flag would break them.
        super().__init__(allow_abbrev=False, formatter_class=_formatter, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{without_password(message)} (see {self.prog} --help)")


def _formatter(prog: str) -> argparse.HelpFormatter:
    """Left to find the width itself, argparse loads three compression libraries at every start."""
    return argparse.RawDescriptionHelpFormatter(prog, width=(console.columns() or 100) - 2)


def _count(text: str) -> int:
    try:
        return positive(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _text(argument: str) -> str:
    """An argument need not be valid UTF-8."""
    return os.fsencode(argument).decode(errors="replace").strip()


def _name(argument: str) -> str:
    if len(name := _text(argument)) > MAX_NAME_LENGTH:
        raise argparse.ArgumentTypeError(f"it must be at most {MAX_NAME_LENGTH:,} characters")
    return name


def _title(argument: str) -> str:
    return _name(" ".join(argument.split()))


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


class _Argument:
    def __init__(self, commands: str, usage: str, about: str = "", **options: Any) -> None:
        """`usage` is its names and then its value's, unless it has `choices` or is a switch."""
        self.commands, self.names = commands.split(), usage.split()
        self.options: dict[str, Any] = {"help": about} | options
        if _SERVER in self.commands:
            # If not given it leaves no attribute, so it may stand on either side of the command.
            self.options["default"] = argparse.SUPPRESS
        if len(self.names) > 1:
            self.options["metavar"] = self.names.pop()
        elif "choices" not in options:
            self.options["action"] = "store_true"


_ARGUMENTS = (
    _Argument("export conclude retire rename restore delete", "session SESSION", type=_text),
    _Argument("note conclude", "text TEXT", type=_text),
    _Argument("setup config hook", "host HOST", ", ".join(HOSTS), choices=HOSTS),
    _Argument("sessions search watch copy prune", "--all-projects", "not only this project"),
    _Argument("sessions search watch why", "--json", "print JSON"),
    _Argument("show export", "-o --output FILE", "default: stdout", default="-"),
    _Argument("delete prune setup", "--yes", "do not ask first"),
    _Argument("sessions", "--commits", "list the followed commits instead"),
    _Argument("sessions", "--trash", "list the cleared and replaced ones"),
    _Argument("search", "words WORDS", nargs="+", type=_text),
    _Argument("search", "--limit N", "default: 10", type=_count, default=10),
    _Argument("show", "session SESSION", "default: the latest", nargs="?", type=_text),
    _Argument("show", "--format", "default: text", choices=FORMATS, default="text"),
    _Argument("show", "--original", "show what was masked or redacted"),
    _Argument("why", "file FILE[:LINE[-LINE]]|NAME", nargs="?"),
    _Argument(
        "why",
        "--diff BASE",
        "the uncommitted change, or all since the merge base with BASE",
        nargs="?",
        const="HEAD",
    ),
    _Argument("why", "--format", "with --diff; markdown suits a pull request", choices=_REVIEWS),
    _Argument("why", "--my-words", "with markdown: quote what you said to the agent too"),
    _Argument("ui", "--port N", "default: the same at every start", type=_port),
    _Argument("ui", "--no-open", "do not open the browser"),
    _Argument("note", "--title T", "default: its first sentence", type=_title),
    _Argument(
        "note",
        "--file PATH",
        "one that it is about; may be repeated",
        dest="files",
        action="append",
        default=[],
    ),
    _Argument("note", "--replaces SESSION", "one that it overturns", type=_text),
    _Argument("retire", "--by SESSION", "the one that takes its place", type=_text),
    _Argument("retire", "--undo", "let it stand again"),
    _Argument("rename", "title TITLE", type=_title),
    _Argument("import", "file FILE", "- for stdin; with --from adr, a folder", nargs="?"),
    _Argument(
        "import",
        "--from",
        "follow its commits or its decision records, or add its past conversations",
        dest="source",
        choices=IMPORTS,
    ),
    _Argument("import", "--since WHEN", "with git: a date or a commit (default: the latest 2,000)"),
    _Argument("import", "--remove", "with git or adr: stop following, and take them out"),
    _Argument("import", "--session NAME", 'default: the file\'s own, else "default"', type=_name),
    _Argument("copy", "--to URL", "a store's URL, or a folder", required=True),
    _Argument("copy", "sessions SESSION", "default: all", nargs="*", default=[], type=_text),
    _Argument("copy", "--dry-run", "list what would go, and send none of it"),
    _Argument("delete", "--trash", "erase only the copies in the trash"),
    _Argument("prune", "--older-than AGE", "such as 12h, 30d or 8w", type=_age),
    _Argument("prune", "--author NAME", "erase this person's thoughts instead", type=_text),
    _Argument("setup", "--remove", "take them out again"),
    _Argument("setup", "--url URL", "claude-code: use that server in this repository instead"),
    _Argument(
        _SERVING,
        "--toolsets LIST",
        f"of {', '.join(TOOL_NAMES)}; or all (THINKSERVER_TOOLSETS; default: core)",
    ),
    _Argument(
        _ALL,
        "--storage-dir DIR",
        "where thoughts are kept (MCP_STORAGE_DIR; default: ~/.mcp_sequential_thinking)",
    ),
    _Argument(
        _ALL,
        "--store URL",
        "a team's postgresql://… database, or `local` for that folder (THINKSERVER_STORE;"
        " default: what `setup --store` chose for this repository, else local)",
    ),
    _Argument(
        _ALL,
        "--project PROJECT",
        "a path or a name (THINKSERVER_PROJECT; default: the git work tree, else this folder)",
    ),
    _Argument(_SERVING, "--memory", "keep no thought on disk (THINKSERVER_MEMORY)"),
    _Argument(_SERVING, "--no-capture", "keep nothing of what is said (THINKSERVER_NO_CAPTURE)"),
    _Argument(
        _SERVING,
        "--guard",
        "for injection-like text in planning (default: redact)",
        choices=GUARD_MODES,
    ),
    _Argument(_SERVING, "--files-root DIR", "confine export_session and import_session to DIR"),
    _Argument(
        _SERVING,
        "--log-level",
        "default: warning; with a login, info",
        type=str.lower,
        choices=LEVELS,
    ),
    _Argument(_SERVING, "--log-format", "default: console", choices=("console", "json")),
    _Argument(
        _SERVER,
        "--http [HOST:]PORT",
        "serve HTTP at /mcp instead, to holders of THINKSERVER_TOKEN; on loopback, the default"
        " is a token that is made and kept in the storage folder",
        type=_address,
    ),
    _Argument(
        _SERVER, "--no-token", "with --http on loopback, serve every account of this machine"
    ),
)
_OF_STAGES = (
    _Argument(_SERVING, "--seq-think-storage-dir DIR", "as --storage-dir"),
    _Argument(_SERVING, "--seq-think-max-bytes N", "of a result (default: 51200)", type=_count),
    _Argument(_SERVING, "--seq-think-max-lines N", "of a result (default: 2000)", type=_count),
    _Argument(_SERVING, "--seq-think-config-file FILE", "read instead of pi's settings files"),
    _Argument(_SERVING, "--seq-think-config FILE", "deprecated name of --seq-think-config-file"),
)
_OF_LOGINS = (
    _Argument(_SERVER, "--oauth-issuer URL", "serve /mcp/PROJECT to holders of its tokens"),
    _Argument(_SERVER, "--public-url URL", "where clients reach /mcp: the tokens' audience"),
    _Argument(_SERVER, "--oauth-audience AUD", "a further audience, such as a client id"),
    _Argument(
        _SERVER,
        "--oauth-claim NAME",
        "a claim that grants projects, as scope does: groups, realm_access.roles",
    ),
    _Argument(
        _SERVER,
        "--rate-limit N",
        f"requests a minute for each user (default: {DEFAULT_RATE_LIMIT})",
        type=_count,
    ),
)


def parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="thinkserver",
        usage="%(prog)s COMMAND [options]\n       %(prog)s [options]",
        description=_overview(),
    )
    first = argv[0] if argv else "--"  # it is spared the grammar of all the rest
    if first not in COMMANDS:
        parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
        _add_arguments(parser, _SERVER)
    if first.startswith("--") and not {"-h", "--help"} & set(argv):
        parsed, rest = parser.parse_known_args(argv, argparse.Namespace(command=None))
        if not rest:
            return parsed
    commands = parser.add_subparsers(
        dest="command", help=argparse.SUPPRESS, metavar="COMMAND", prog="thinkserver"
    )
    for name in [first] if first in COMMANDS else COMMANDS:
        _, does = COMMANDS[name]
        _add_arguments(commands.add_parser(name, description=f"{does[0].upper()}{does[1:]}."), name)
    parsed = parser.parse_args(argv)
    if parsed.command == "import":
        _check_import(parsed)
    if parsed.command == "retire" and parsed.by is not None and parsed.undo:
        raise UsageError("--by is not allowed with --undo")
    return parsed


def code_for(parsed: argparse.Namespace) -> tuple[str, str]:
    """The module of `cli.commands`, and the function."""
    if parsed.command == "import" and parsed.source:
        return IMPORTS[parsed.source]
    return COMMANDS[parsed.command][0], f"run_{parsed.command}"


def _overview() -> str:
    lines = []
    for title, group in _GROUPS.items():
        lines += [f"{title}:", *(f"    {name:<10}{does}" for name, (_, does) in group.items()), ""]
    return "\n".join([*lines, "With no command, it serves an MCP host on stdin and stdout."])


def _add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    stages = parser.add_argument_group("with the stages toolset")
    logins = parser.add_argument_group("with --http, for a login for each user")
    for section, table in (parser, _ARGUMENTS), (stages, _OF_STAGES), (logins, _OF_LOGINS):
        for argument in table:
            if command in argument.commands:
                section.add_argument(*argument.names, **argument.options)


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
