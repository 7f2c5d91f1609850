"""The storage folders that the hosts' user-wide entries name, so that commands can read there."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from thinkserver.hosts.host import Host, text_at
from thinkserver.hosts.known import HOSTS


def named_folders() -> Iterator[tuple[str, str | None]]:
    """If any host names one: the title of each that stores thoughts, and its folder as given."""
    if not any(map(_may_name_one, HOSTS.values())):  # as for most users, who are spared the rest
        return
    from thinkserver.setup.commands import flag_in, words
    from thinkserver.setup.survey import Survey

    for survey in map(Survey, HOSTS.values()):
        command = words(entry := survey.own_entry())
        is_set_up = entry or survey.has_plugin(user_wide=True)
        is_in_a_container = Path(command[0]).stem in ("docker", "podman")  # with paths of its own
        if is_set_up and "--memory" not in command and not is_in_a_container:
            given = flag_in(command, "--storage-dir") or flag_in(command, "--seq-think-storage-dir")
            given = given or text_at(entry, "env", "MCP_STORAGE_DIR").strip()
            yield survey.host.title, given or None


def _may_name_one(host: Host) -> bool:
    with suppress(OSError, RuntimeError):  # there may be no home folder
        content = host.entry_file().read_bytes()
        return b"storage-dir" in content or b"MCP_STORAGE_DIR" in content
    return False
