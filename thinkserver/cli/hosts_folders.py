"""The storage folders that the hosts' user-wide entries name, so that commands can read there."""

from collections.abc import Iterator
from contextlib import suppress

from thinkserver.hosts.host import Host, text_at
from thinkserver.hosts.known import HOSTS


def named_folders() -> Iterator[tuple[str, str | None]]:
    """If any host names one: the title of each that stores thoughts, and its folder as given."""
    if not any(map(_may_name_one, HOSTS.values())):  # as for most users, who are spared the rest
        return
    from thinkserver.hosts.handlers import words
    from thinkserver.hosts.launchers import is_in_a_container
    from thinkserver.hosts.survey import Survey, flag_in

    for host in HOSTS.values():
        survey = Survey(host)
        entry = survey.own_entry()
        command = words(entry)
        is_set_up = entry or (host.as_plugin() and survey.has_plugin())
        if is_set_up and "--memory" not in command and not is_in_a_container(command):
            given = flag_in(command, "--storage-dir") or flag_in(command, "--seq-think-storage-dir")
            yield host.title, given or text_at(entry, "env", "MCP_STORAGE_DIR").strip() or None


def _may_name_one(host: Host) -> bool:
    with suppress(OSError, RuntimeError):  # there may be no home folder
        content = host.entry_file().read_bytes()
        return b"storage-dir" in content or b"MCP_STORAGE_DIR" in content
    return False
