"""`config`."""

import re
from argparse import Namespace

from thinkserver.cli import console, hosts, launching
from thinkserver.cli.settings import Settings


def run_config(arguments: Namespace, settings: Settings) -> int:
    command = launching.executable() + launching.server_flags(arguments, settings)
    console.emit(hosts.entry(arguments.host, command))
    console.say(hosts.destination(arguments.host))
    if re.search(r"[\\/]archive-v\d+[\\/]", command[0]):
        console.say(
            "This path is in uv's cache, which may be cleared. Use `uv tool install` first."
        )
    return 0
