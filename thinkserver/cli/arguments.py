"""The command line's grammar."""

import argparse
import re
from typing import Any, NoReturn

from thinkserver.cli import console
from thinkserver.log import LEVELS
from thinkserver.store_url import without_password
from thinkserver.toolsets.options import GUARD_MODES, TOOL_NAMES
from thinkserver.version import __version__

HOSTS = ("claude-desktop", "claude-code", "vscode", "cursor", "codex", "copilot", "gemini", "pi")
FORMATS = ("text", "markdown", "mermaid", "html")
DEFAULT_RATE_LIMIT = 3000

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


def with_hosts_toolsets(given: argparse.Namespace) -> argparse.Namespace:
    """Unless others are named, pi gets the tools that its own extension has."""
    if getattr(given, "host", None) != "pi" or hasattr(given, "toolsets"):
        return given
    return argparse.Namespace(**vars(given), toolsets="stages")


def parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="thinkserver",
        usage="%(prog)s [options]\n       %(prog)s COMMAND [options]",
        description="An MCP server where an agent thinks step by step and gets its reasoning back"
        " later. With no command, it serves an MCP host on stdin and stdout.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    _add_server_flags(parser)
    parser.add_argument(
        "--http",
        type=_address,
        metavar="[HOST:]PORT",
        help="serve HTTP at /mcp instead, to holders of THINKSERVER_TOKEN; on loopback, the default"
        " is a token that is made and kept in the storage folder",
    )
    parser.add_argument(
        "--no-token",
        action="store_true",
        help="with --http on loopback, serve every account of this machine",
    )
    _add_login_flags(parser)
    # A host waits for the server and for hooks, so they are spared the other commands' grammar.
    if (argv or ["--"])[0].startswith("--") and not {"-h", "--help"} & set(argv):
        parsed, rest = parser.parse_known_args(argv, argparse.Namespace(command=None))
        if not rest:
            return parsed
    commands = parser.add_subparsers(
        dest="command", title="commands", metavar="COMMAND", prog="thinkserver"
    )
    if argv[:1] != ["hook"]:
        _add_reading_commands(commands)
        _add_correcting_commands(commands)
        _add_changing_commands(commands)
        _add_host_commands(commands)
    _host_command(commands, "hook", "answer a host's hook event, read from stdin")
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


def _command(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    description = f"{summary[0].upper()}{summary[1:]}."
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=description
    )
    return parser


def _store_command(
    commands: Any, name: str, summary: str, *, lists: bool = False
) -> argparse.ArgumentParser:
    parser = _command(commands, name, summary)
    _add_store_flags(parser)
    if lists:
        _switch(parser, "--all-projects", "not only this project")
        _switch(parser, "--json", "print JSON")
    return parser


def _switch(parser: argparse.ArgumentParser, flag: str, explanation: str) -> None:
    parser.add_argument(flag, action="store_true", default=False, help=explanation)


def _add_reading_commands(commands: Any) -> None:
    sessions = _store_command(commands, "sessions", "list sessions, latest first", lists=True)
    _switch(sessions, "--commits", "list the followed commits instead")
    _switch(sessions, "--trash", "list the cleared and replaced ones")
    search = _store_command(commands, "search", "find thoughts, best first", lists=True)
    search.add_argument("words", nargs="+", metavar="WORDS")
    search.add_argument("--limit", type=positive, default=10, metavar="N", help="default: 10")
    show = _store_command(commands, "show", "print a session")
    show.add_argument(
        "session", nargs="?", default=None, metavar="SESSION", help="default: the latest"
    )
    show.add_argument("--format", choices=FORMATS, default="text", help="default: text")
    _switch(show, "--original", "show what was masked or redacted")
    why = _store_command(commands, "why", "list the decisions behind a file, line or function")
    why.add_argument("file", metavar="FILE[:LINE]|NAME")
    _switch(why, "--json", "print JSON")
    _store_command(commands, "watch", "follow thoughts as they are recorded", lists=True)
    ui = _store_command(commands, "ui", "browse the decisions in a web page")
    ui.add_argument(
        "--port", type=_port, default=None, metavar="N", help="default: the same at every start"
    )
    _switch(ui, "--no-open", "do not open the browser")
    export = _store_command(commands, "export", "write a session as JSON")
    export.add_argument("session", metavar="SESSION")
    for writing in (show, export):
        writing.add_argument("-o", "--output", default="-", metavar="FILE", help="default: stdout")


def _add_correcting_commands(commands: Any) -> None:
    note = _store_command(commands, "note", "record a decision of your own, and print its id")
    note.add_argument("text", metavar="TEXT")
    note.add_argument("--title", default=None, metavar="T", help="default: its first sentence")
    note.add_argument(
        "--file",
        dest="files",
        action="append",
        default=[],
        metavar="PATH",
        help="one that it is about; may be repeated",
    )
    note.add_argument("--replaces", default=None, metavar="SESSION", help="one that it overturns")
    conclude = _store_command(commands, "conclude", "finish a session, or correct its conclusion")
    conclude.add_argument("session", metavar="SESSION")
    conclude.add_argument("text", metavar="TEXT")
    retire = _store_command(commands, "retire", "stop a decision from being recalled")
    retire.add_argument("session", metavar="SESSION")
    how = retire.add_mutually_exclusive_group()
    how.add_argument("--by", default=None, metavar="SESSION", help="the one that takes its place")
    how.add_argument("--undo", action="store_true", default=False, help="let it stand again")
    rename = _store_command(commands, "rename", "set a session's title")
    rename.add_argument("session", metavar="SESSION")
    rename.add_argument("title", metavar="TITLE")


def _add_changing_commands(commands: Any) -> None:
    load = _store_command(commands, "import", "read in a JSON file, or what a repository holds")
    load.add_argument(
        "file",
        nargs="?",
        default=None,
        metavar="FILE",
        help="- for stdin; with --from adr, a folder",
    )
    load.add_argument(
        "--from",
        dest="source",
        choices=["git", "adr", "claude-code"],
        default=None,
        help="follow its commits or its decision records, or add its past conversations",
    )
    load.add_argument(
        "--since",
        default=None,
        metavar="WHEN",
        help="with git: a date or a commit (default: the latest 2,000)",
    )
    _switch(load, "--remove", "with git or adr: stop following, and take them out")
    load.add_argument(
        "--session", default=None, metavar="NAME", help='default: the file\'s own, else "default"'
    )
    copy = _store_command(commands, "copy", "add this project's sessions to another store")
    copy.add_argument("--to", required=True, metavar="URL", help="a store's URL, or a folder")
    copy.add_argument("sessions", nargs="*", default=[], metavar="SESSION", help="default: all")
    _switch(copy, "--dry-run", "list what would go, and send none of it")
    restore = _store_command(commands, "restore", "bring a session back from the trash")
    restore.add_argument("session", metavar="SESSION")
    delete = _store_command(commands, "delete", "erase a session, and its copies in the trash")
    delete.add_argument("session", metavar="SESSION")
    _switch(delete, "--trash", "erase only the copies in the trash")
    prune = _store_command(commands, "prune", "erase old sessions, trashed ones too")
    prune.add_argument(
        "--older-than", type=_age, default=None, metavar="AGE", help="such as 12h, 30d or 8w"
    )
    prune.add_argument(
        "--author", default=None, metavar="NAME", help="erase this person's thoughts instead"
    )
    for wide in (copy, prune):
        _switch(wide, "--all-projects", "not only this project")
    for erasing in (delete, prune):
        _switch(erasing, "--yes", "do not ask first")


def _host_command(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    parser = _command(commands, name, summary)
    parser.add_argument("host", choices=HOSTS, metavar="HOST", help=", ".join(HOSTS))
    _add_server_flags(parser)
    return parser


def _add_host_commands(commands: Any) -> None:
    setup = _host_command(commands, "setup", "add the server and its hooks to a host")
    _switch(setup, "--yes", "do not ask first")
    setup.add_argument(
        "--url", metavar="URL", help="claude-code: use that server in this repository instead"
    )
    _switch(setup, "--remove", "take them out again")
    _store_command(commands, "off", "store and recall nothing in this repository")
    _store_command(commands, "on", "undo `off`")
    _host_command(commands, "config", "print the entry to paste into a host's configuration")
    _add_server_flags(_command(commands, "doctor", "check the install, the store and the settings"))


def _add_store_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--storage-dir",
        metavar="DIR",
        help="where thoughts are kept (MCP_STORAGE_DIR; default: ~/.mcp_sequential_thinking)",
    )
    parser.add_argument(
        "--store",
        metavar="URL",
        help="a team's postgresql://… database, or `local` for that folder (THINKSERVER_STORE;"
        " default: what `setup --store` chose for this repository, else local)",
    )
    parser.add_argument(
        "--project",
        help="a path or a name (THINKSERVER_PROJECT; default: the git work tree, else this folder)",
    )


def _add_login_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("with --http, for a login for each user").add_argument
    add("--oauth-issuer", metavar="URL", help="serve /mcp/PROJECT to holders of its tokens")
    add("--public-url", metavar="URL", help="where clients reach /mcp: the tokens' audience")
    add("--oauth-audience", metavar="AUD", help="a further audience, such as a client id")
    add(
        "--oauth-claim",
        metavar="NAME",
        help="a claim that grants projects, as scope does: groups, realm_access.roles",
    )
    add(
        "--rate-limit",
        type=positive,
        metavar="N",
        help=f"requests a minute for each user (default: {DEFAULT_RATE_LIMIT})",
    )


def _add_server_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--toolsets",
        metavar="LIST",
        help=f"of {', '.join(TOOL_NAMES)}; or all (THINKSERVER_TOOLSETS; default: core)",
    )
    _add_store_flags(parser)
    add("--memory", action="store_true", help="keep no thought on disk (THINKSERVER_MEMORY)")
    add(
        "--guard", choices=GUARD_MODES, help="for injection-like text in planning (default: redact)"
    )
    add("--files-root", metavar="DIR", help="confine export_session and import_session to DIR")
    add("--log-level", type=str.lower, choices=LEVELS, help="default: warning; with a login, info")
    add("--log-format", choices=("console", "json"), help="default: console")
    add = parser.add_argument_group("with the stages toolset").add_argument
    add("--seq-think-storage-dir", metavar="DIR", help="as --storage-dir")
    add("--seq-think-max-bytes", type=positive, metavar="N", help="of a result (default: 51200)")
    add("--seq-think-max-lines", type=positive, metavar="N", help="of a result (default: 2000)")
    add("--seq-think-config-file", metavar="FILE", help="read instead of pi's settings files")
    add("--seq-think-config", metavar="FILE", help="deprecated name of --seq-think-config-file")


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
