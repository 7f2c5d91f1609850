"""`off` and `on`."""

from argparse import Namespace

from thinkserver.cli.console import report, say
from thinkserver.cli.settings import Settings, UsageError
from thinkserver.setup import at_url, shell


def run_on(arguments: Namespace, settings: Settings) -> int:
    switch, project = settings.options.off_switch, settings.options.project
    assert switch is not None  # which only a login takes away, and that needs --http
    switch.turn_on(project)
    if settings.options.off or switch.is_off(project):
        why = "THINKSERVER_OFF is set" if settings.options.off else "this repository is off"
        say(f"thinkserver is still off here, since {why}.")
        return 1
    report(f"thinkserver is on in {project.name}.")
    return 0


def run_off(arguments: Namespace, settings: Settings) -> int:
    switch, project = settings.options.off_switch, settings.options.project
    assert switch is not None
    if project.folder and not project.folder.is_dir():
        raise UsageError(f"--project: {project.name} is not a folder")
    switch.turn_off(project)
    # The host talks to a server at a URL itself, so this switch is not in its way.
    if project.folder and (url := at_url.url_in(at_url.survey_of(project.folder))):
        removal = shell.join(["thinkserver", "setup", "claude-code", "--url", url, "--remove"])
        say(
            f"thinkserver is off on this machine, but Claude Code still thinks at {url} here."
            f" To stop that too, run: {removal}"
        )
        return 1
    report(
        f"thinkserver is off in {project.name}. Nothing is stored or recalled there until"
        " `thinkserver on`. Nothing was erased."
    )
    return 0
