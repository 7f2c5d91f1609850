"""The one spelling of a remote's URL, by which clones are joined."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from thinkserver.thinking.projects import programs
from thinkserver.thinking.projects.locating import storable

KEYS = r"remote\..*\.url|url\..*\.insteadof"

_URL = r"(?is)(?:[a-z][a-z0-9+.-]*://(?:[^/]*@)?([^/]*?)(?::\d*)?/|(?:.*@)?([^/:]{2,}):)([^?#]*).*"
_PUBLIC_HOSTS = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "dev.azure.com")
_DOMAIN = r".+\.[A-Za-z]+"
_AZURE_FORMS = (
    "dev.azure.com/{org}/{project}/_git/{repo}",
    "dev.azure.com/v3/{org}/{project}/{repo}",
    "vs-ssh.visualstudio.com/v3/{org}/{project}/{repo}",
    "{org}.visualstudio.com/{project}/_git/{repo}",
    "{org}.visualstudio.com/defaultcollection/{project}/_git/{repo}",
    # The project may be left out where the repository is named after it.
    "dev.azure.com/{org}/_git/{repo}",
    "{org}.visualstudio.com/_git/{repo}",
)
_BITBUCKET_SERVER_FORMS = (
    "{host}/{project}/{repo}",
    "{host}/scm/{project}/{repo}",
    "{host}/bitbucket/scm/{project}/{repo}",
    "{host}/stash/scm/{project}/{repo}",
)


def remote_urls(settings: Iterable[str]) -> tuple[str, str] | None:
    """Of `origin`, or else of the only remote: as git would use it, and as it is written."""
    urls: dict[str, str] = {}
    bases: dict[str, str] = {}
    for setting in settings:
        key, _, value = setting.partition("\n")
        section, _, name = key.rpartition(".")[0].partition(".")
        if section == "remote" and value:
            urls.setdefault(name, value)
        elif section == "url":
            bases.setdefault(value, name)
    if not (written := next(iter(urls.values())) if len(urls) == 1 else urls.get("origin")):
        return None
    start = max(filter(written.startswith, bases), key=len, default="")
    return bases.get(start, "") + written.removeprefix(start), written


def spellings(url: str) -> list[str]:
    """With no credentials, and the canonical one first. A local path has none."""
    if not (parts := _host_and_path(url)):
        return []
    host, path = parts
    is_ssh = "://" not in url or "ssh" in url.partition("://")[0].lower()
    real = _plain(_behind_alias(host) if is_ssh else host, path)
    return [*_forms(real.removeprefix("altssh.")), real, _plain(host, path)]


def as_written(url: str) -> list[str]:
    return [_plain(*parts)] if (parts := _host_and_path(url)) else []


def ssh_config() -> Path:
    return Path(os.path.expanduser("~/.ssh/config"))  # noqa: PTH111 - there may be no home


def _host_and_path(url: str) -> tuple[str, str] | None:
    found = re.fullmatch(_URL, storable(url).strip())
    return (found[1] or found[2] or "", found[3]) if found and not url.startswith("file:") else None


def _plain(host: str, path: str) -> str:
    host = host.removeprefix("ssh.").removeprefix("www.")
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower()


def _behind_alias(host: str) -> str:
    if host.removeprefix("ssh.") in _PUBLIC_HOSTS or not os.access(ssh_config(), os.R_OK):
        return host
    # -G prints the settings and connects to nothing. To canonicalize would be to ask DNS.
    asked = ("-G", "-F", str(ssh_config()), "-o", "CanonicalizeHostname=no", "--", host)
    printed = (programs.run("ssh", asked, None) or b"").decode(errors="replace")
    real = found[1] if (found := re.search(r"(?m)^hostname (\S+)", printed)) else host
    # A domain that is reached by its address or through a tunnel is still the name that others use.
    return host if re.fullmatch(_DOMAIN, host) and not re.fullmatch(_DOMAIN, real) else real


def _forms(origin: str) -> list[str]:
    """Two kinds of server give one repository other paths over ssh than over https."""
    if parts := _fitting(origin, _AZURE_FORMS):
        is_namesake = parts.setdefault("project", parts["repo"]) == parts["repo"]
        return [it.format(**parts) for it in _AZURE_FORMS if is_namesake or "{project}" in it]
    host = origin.partition("/")[0]
    may_be_bitbucket = host not in _PUBLIC_HOSTS and "gitlab" not in host  # scm may be a group
    if may_be_bitbucket and (parts := _fitting(origin, _BITBUCKET_SERVER_FORMS)):
        return [form.format(**parts) for form in _BITBUCKET_SERVER_FORMS]
    return [origin]


def _fitting(origin: str, forms: Iterable[str]) -> dict[str, str] | None:
    for form in forms:
        # To compile each pattern would slow every start.
        if form.count("/") == origin.count("/"):
            pattern = form.replace(".", r"\.").replace("{", "(?P<").replace("}", ">[^/]+)")
            if found := re.fullmatch(pattern, origin):
                return found.groupdict()
    return None
