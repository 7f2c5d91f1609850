"""`config`."""

from argparse import Namespace

from thinkserver.cli import console, launching
from thinkserver.cli.arguments import with_hosts_toolsets
from thinkserver.cli.settings import Settings
from thinkserver.hosts import settings_files, shell
from thinkserver.hosts.known import FOR_PASTING
from thinkserver.hosts.names import ENTRY_NAME


def run_config(arguments: Namespace, settings: Settings) -> int:
    host = FOR_PASTING[arguments.host]
    arguments = with_hosts_toolsets(arguments)
    entry = host.entry(launching.executable() + launching.server_flags(arguments, settings))
    path = host.entry_file()
    console.emit(settings_files.kind_of(path).format({host.servers_key: {ENTRY_NAME: entry}}))
    console.say(f"Merge this into {path} and restart the host. {host.advice}".rstrip())
    if host.events:
        console.say(f"`thinkserver setup {arguments.host}` does that, and adds the hooks.")
    if hasattr(arguments, "store"):
        flags = ["--store", settings.chosen["store"].value or "URL"]
        flags += ["--project", arguments.project] if hasattr(arguments, "project") else []
        console.say(
            "The entry names no store, since it may serve every repository. To choose one for this"
            f" repository, run: {shell.join(['thinkserver', 'setup', arguments.host, *flags])}"
        )
    for caution in launching.cautions(arguments, settings):
        console.say(caution)
    return 0
