"""Settle each setting from flags, the environment and files, and remember which it was."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from thinkserver.cli.variables import UnknownVariableError, expand
from thinkserver.thinking import DEFAULT_WINDOW
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.store import FILE_NAME
from thinkserver.thinking.model.store_url import (
    LOCAL,
    STORE_VARIABLE,
    check_store_url,
    without_password,
)
from thinkserver.thinking.projects.excluding import would_be_committed
from thinkserver.thinking.projects.locating import (
    absolute,
    find_project,
    project_around,
    work_tree_around,
)
from thinkserver.thinking.projects.off_switch import OffSwitch
from thinkserver.toolsets.options import (
    DEFAULT_MAX_BYTES,
    DEFAULT_MAX_LINES,
    Options,
    choose_toolsets,
)

if TYPE_CHECKING:
    from argparse import Namespace

T = TypeVar("T")

DEFAULT_STORAGE_DIR = "~/.mcp_sequential_thinking"
DEFAULT_RATE_LIMIT = 3000

_SWITCHES = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


class UsageError(Exception):
    """A bad flag or setting. The message is one line, and the exit code 2."""


class Offer(Struct, frozen=True):
    """A value that one source has for a setting."""

    value: Any
    source: str
    """flag, env, setup, project_settings, global_settings, config_file or default."""
    name: str
    """What the source calls it."""


class Login(Struct, frozen=True):
    """How the users of an HTTP server log in."""

    issuer: str
    public_url: str
    audience: str | None
    claim: str | None
    rate_limit: int


class Settings(Struct, frozen=True):
    options: Options
    storage_dir: Path
    """Where the store is, even if this server is to run in memory."""
    show_thoughts: bool
    log_level: str
    log_format: str
    chosen: dict[str, Offer]
    warnings: list[str]
    login: Login | None

    @property
    def local(self) -> Options:
        """For the store in `storage_dir`, whichever other is given or chosen."""
        return replace(self.options, storage_dir=self.storage_dir, store=None, follows_choice=False)


def resolve(arguments: "Namespace", environment: Mapping[str, str] = os.environ) -> Settings:
    """Raises `UsageError`."""
    sources = _Sources(arguments, environment)
    flag, env, choose = sources.flag, sources.env, sources.choose
    toolsets = choose("toolsets", _toolsets, "core", flag("toolsets"), env("THINKSERVER_TOOLSETS"))
    store, login = sources.store(), _login(arguments)
    is_store_given = sources.chosen["store"].value is not None
    # `setup --store local` takes back a choice by the name under which it was made.
    is_choosing = is_store_given and arguments.command == "setup"
    project, is_placeless = sources.project(shared=store is not None or is_choosing)
    staged = sources.of_stages(project.name) if "stages" in toolsets else sources.without_stages()
    folders = [flag("storage_dir"), *staged["storage_dir"]]
    if store is None and all(offer.value is None for offer in folders):
        folders = sources.folder_of_hosts()
    storage_dir = choose("storage_dir", sources.path, DEFAULT_STORAGE_DIR, *folders)
    memory = choose("memory", _switch, False, flag("memory"), env("THINKSERVER_MEMORY"))
    no_capture = choose(
        "no_capture", _switch, False, flag("no_capture"), env("THINKSERVER_NO_CAPTURE")
    )
    windows = env("MAX_THOUGHT_HISTORY"), env("MAX_HISTORY_SIZE")
    log_format = choose("log_format", str, "console", flag("log_format"))
    quiet = choose(
        "disable_thought_logging", _switch, False, env("DISABLE_THOUGHT_LOGGING"), lax=True
    )
    options = Options(
        toolsets=toolsets,
        project=project,
        project_as_given=sources.project_as_given,
        asks_host_for_project=is_placeless,
        follows_agent=is_placeless or sources.chosen["project"].source == "default",
        storage_dir=None if memory else storage_dir,
        store=store,
        follows_choice=not is_store_given and login is None,
        choices_dir=None if _is_the_persons(sources.chosen["storage_dir"]) else _default_folder(),
        turns_dir=None if memory or no_capture else storage_dir / f"{FILE_NAME}-turns",
        off=choose("off", _switch, False, env("THINKSERVER_OFF")),
        off_switch=None if login else _off_switch(sources.chosen["storage_dir"]),
        serves_file_tools=login is None,
        window=choose("window", _count, DEFAULT_WINDOW, *windows, lax=True),
        guard=choose("guard", lambda mode: mode, "redact", flag("guard")),
        files_root=choose(
            "files_root", lambda it: it and sources.path(it), None, flag("files_root")
        ),
        max_bytes=choose("max_bytes", _count, DEFAULT_MAX_BYTES, *staged["max_bytes"], lax=True),
        max_lines=choose("max_lines", _count, DEFAULT_MAX_LINES, *staged["max_lines"], lax=True),
        sources={name: offer.source for name, offer in sources.chosen.items()},
    )
    # Boxes would break a stream of JSON lines. And stderr is often kept in a log, which is no place
    # for a team's thoughts, or for those that were to stay off the disk.
    would_leak = login is not None or (memory and not os.isatty(2))
    return Settings(
        options,
        storage_dir,
        not quiet and log_format != "json" and not would_leak,
        choose("log_level", str, "info" if login else "warning", flag("log_level")),
        log_format,
        sources.chosen,
        sources.warnings,
        login,
    )


def with_hosts_toolsets(given: "Namespace") -> "Namespace":
    """Unless others are named, pi gets the tools that its own extension has."""
    if getattr(given, "host", None) != "pi" or hasattr(given, "toolsets"):
        return given
    return type(given)(**vars(given), toolsets="stages")


def _default_folder() -> Path:
    return Path(os.path.expanduser(DEFAULT_STORAGE_DIR))  # noqa: PTH111 - there may be no home


def _is_the_persons(storage_dir: Offer) -> bool:
    """Not so if a repository's file names the folder, or if it could have come with a clone."""
    if storage_dir.source in ("default", "project_settings"):
        return storage_dir.source == "default"
    return work_tree_around(Path(os.path.realpath(storage_dir.value))) is None


def _off_switch(storage_dir: Offer) -> OffSwitch:
    """Every server looks in the default folder too, so that one `off` holds for all hosts."""
    folders = _default_folder(), storage_dir.value
    return OffSwitch(*(reversed(folders) if storage_dir.source == "flag" else folders))


def _login(arguments: "Namespace") -> Login | None:
    given = vars(arguments)
    flags = {"oauth_issuer", "public_url", "oauth_audience", "oauth_claim", "rate_limit"}
    if not given.keys() & flags:
        return None
    if not given.keys() >= {"http", "oauth_issuer", "public_url"}:
        raise UsageError("a login needs all of --http, --oauth-issuer and --public-url")
    if "files_root" in given:
        raise UsageError("--files-root does not go with --oauth-issuer: the file tools are off")
    return Login(
        given["oauth_issuer"].strip(),
        given["public_url"].strip(),
        given.get("oauth_audience", "").strip() or None,
        given.get("oauth_claim"),
        given.get("rate_limit", DEFAULT_RATE_LIMIT),
    )


class _Sources:
    def __init__(self, arguments: "Namespace", environment: Mapping[str, str]) -> None:
        self._arguments = arguments
        self._environment = environment
        self._is_for_a_host = arguments.command in ("config", "setup")
        """Then a variable that is unknown here is the host's to fill in."""
        self.chosen: dict[str, Offer] = {}
        self.warnings: list[str] = []
        self.project_as_given: str | None = None

    def flag(self, name: str) -> Offer:
        return Offer(getattr(self._arguments, name, None), "flag", f"--{name.replace('_', '-')}")

    def env(self, name: str) -> Offer:
        """Hosts often pass a variable that was left blank in their settings."""
        return Offer(self._environment.get(name, "").strip() or None, "env", name)

    def choose(
        self,
        setting: str,
        read: Callable[[Any], T],
        default: object,
        *offers: Offer,
        lax: bool = False,
    ) -> T:
        """The first offer that has a value. If `lax`, a bad one is passed over with a warning."""
        given = [offer for offer in offers if offer.value is not None]
        for offer in (*given, Offer(default, "default", setting)):
            try:
                value = read(offer.value)
            except (ValueError, OSError, RuntimeError) as error:
                if not lax:
                    raise UsageError(f"{offer.name}: {error}") from None
                self.warnings.append(f"{offer.name} is ignored: {error}")
            else:
                self.chosen[setting] = replace(offer, value=value)
                break
        return value

    def path(self, text: object) -> Path:
        if not isinstance(text, str) or not text.strip() or "\0" in text:
            raise ValueError("it must be a path")
        if text.startswith(("postgresql://", "postgres://")):
            raise ValueError("it must be a path; a URL goes to --store")
        try:
            return absolute(expand(text, self._environment))
        except UnknownVariableError:
            if self._is_for_a_host:
                return Path(text)
            raise

    def folder_of_hosts(self) -> list[Offer]:
        """A person's command reads where the hosts write. Among several, the default wins."""
        if self._arguments.command in (None, "hook", "config", "setup"):
            return []
        from thinkserver.cli.hosts_folders import named_folders

        titles: dict[Path, str] = {}
        for title, given in named_folders():
            with suppress(ValueError, RuntimeError):  # only the host knows the variable
                folder = Path(expand(given or DEFAULT_STORAGE_DIR, self._environment)).expanduser()
                if folder.is_absolute():
                    titles.setdefault(folder.resolve(), title)
        if not titles:
            return []
        default = absolute(DEFAULT_STORAGE_DIR).resolve()
        first, *others = sorted(titles, key=lambda folder: folder != default)
        self.warnings += [
            f"{titles[it]} keeps its thoughts in {it}. For those, give that as --storage-dir."
            for it in others
        ]
        if first == default:
            return []
        return [Offer(str(first), "setup", f"the entry of {titles[first]}")]

    def store(self) -> str | None:
        """The environment's URL gives way to a flag that chooses a folder or memory."""
        offers = [self.flag("store")]
        if not (self.flag("storage_dir").value or self.flag("memory").value):
            offers.append(self.env(STORE_VARIABLE))
        url = self.choose("store", self._store_url, None, *offers)
        chosen = self.chosen["store"]
        self.chosen["store"] = replace(chosen, value=url and without_password(url))
        if url == LOCAL:
            return None
        memory = self.flag("memory") if chosen.source == "flag" else self.env("THINKSERVER_MEMORY")
        if url and _SWITCHES.get(str(memory.value).lower()):
            raise UsageError(f"{memory.name} does not go with {chosen.name}")
        return url

    def _store_url(self, given: str | None) -> str | None:
        url = (given or "").strip()
        if url.startswith("${"):  # not elsewhere in it, where it might be part of a password
            url = "" if self._is_for_a_host else expand(url, self._environment)
        return (url or None) if url in ("", LOCAL) else check_store_url(url)

    def project(self, *, shared: bool) -> tuple[Project, bool]:
        """And whether it is no more than the folder where the process happened to start."""
        for offer in (self.flag("project"), self.env("THINKSERVER_PROJECT")):
            try:
                if offer.value is not None:
                    given = replace(offer, value=expand(offer.value, self._environment))
                    self.project_as_given = given.value
                    return self._choose_project(partial(find_project, shared=shared), given), False
            except UnknownVariableError as error:
                if not self._is_for_a_host:
                    self.warnings.append(f"{offer.name} is ignored: {error}")
        try:
            found = find_project()
        except InvalidInputError:  # the working directory was deleted, and a shell knows its name
            if not (former := self.env("PWD")).value:
                raise
            found = project_around(Path(former.value))
        self.chosen["project"] = Offer(found.name, "default", "project")
        if found.folder and work_tree_around(found.folder):
            return found, False
        if (hosts_word := self.env("CLAUDE_PROJECT_DIR")).value:
            found = self._choose_project(lambda it: project_around(absolute(it)), hosts_word)
        return found, True

    def _choose_project(self, read: Callable[[str], Project], offer: Offer) -> Project:
        if not offer.value.strip():
            raise UsageError(f"{offer.name}: it must not be empty")
        project = self.choose("project", read, None, offer)
        self.chosen["project"] = replace(offer, value=project.name)
        return project

    def of_stages(self, project: str) -> dict[str, list[Offer]]:
        from thinkserver.cli import pi_settings

        custom = [self.flag("seq_think_config_file"), self.flag("seq_think_config")]
        custom += [self.env("SEQ_THINK_CONFIG_FILE"), self.env("SEQ_THINK_CONFIG")]
        given = next((offer for offer in custom if offer.value), None)
        if given and not given.name.lower().endswith("file"):
            current = custom[0 if given.source == "flag" else 2].name
            self.warnings.append(f"{given.name} is deprecated; use {current}")
        files = pi_settings.read(given.value if given else None, project, self.warnings)

        def offers(setting: str, variable: str, key: str) -> list[Offer]:
            in_files = [Offer(f.values.get(key), f.source, f"{key} in {f.path}") for f in files]
            return [self.flag(f"seq_think_{setting}"), self.env(variable), *in_files]

        folders = offers("storage_dir", "MCP_STORAGE_DIR", "storageDir")
        return {
            "storage_dir": list(filter(self._stays_private, folders)),
            "max_bytes": offers("max_bytes", "SEQ_THINK_MAX_BYTES", "maxBytes"),
            "max_lines": offers("max_lines", "SEQ_THINK_MAX_LINES", "maxLines"),
        }

    def _stays_private(self, folder: Offer) -> bool:
        """A repository may name a folder, but not one whose store would go back into it."""
        with suppress(ValueError, OSError, RuntimeError):  # `choose` says what is wrong with it
            if folder.source == "project_settings" and would_be_committed(self.path(folder.value)):
                self.warnings.append(
                    f"{folder.name} is ignored: git would commit the store there."
                    " To use it all the same, give it as --storage-dir."
                )
                return False
        return True

    def without_stages(self) -> dict[str, list[Offer]]:
        for name in vars(self._arguments):
            if name.startswith("seq_think_"):
                self.warnings.append(f"{self.flag(name).name} is ignored without --toolsets stages")
        return {"storage_dir": [self.env("MCP_STORAGE_DIR")], "max_bytes": [], "max_lines": []}


def _toolsets(text: str) -> tuple[str, ...]:
    if not (toolsets := choose_toolsets(text)):
        raise ValueError("name at least one toolset")
    return toolsets


def _count(value: object) -> int:
    return positive(str(value).removesuffix(".0"))


def positive(text: str) -> int:
    digits = text.strip().lstrip("0")
    if not (digits.isascii() and digits.isdigit() and len(digits) <= 15):
        raise ValueError(f"{text!r} is not a whole number above 0")
    return int(digits)


def _switch(value: object) -> bool:
    if str(value).lower() not in _SWITCHES:
        raise ValueError(f"{value!r} is neither true nor false")
    return _SWITCHES[str(value).lower()]
