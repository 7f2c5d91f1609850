"""`ui`."""

import secrets
import shlex
import threading
import webbrowser
from argparse import Namespace
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from thinkserver import app
from thinkserver.cli import console
from thinkserver.cli.commands import first_run
from thinkserver.cli.commands.finding import command_journal
from thinkserver.cli.kept_secret import kept_secret
from thinkserver.cli.settings import Settings
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.projects.locating import find_project
from thinkserver.toolsets.routing import Route
from thinkserver.web import server
from thinkserver.web.access import Access, usual_port
from thinkserver.web.projects import Projects

KEY_FILE, PROJECTS_FILE = "viewer-key", "viewer-projects"

_PORTS_TRIED = 10


def run_ui(arguments: Namespace, settings: Settings) -> int:
    options = replace(settings.options, storage_dir=settings.storage_dir)
    key = f"{_key(settings)} {options.store or ''}"  # another store gets another viewer

    own = replace(settings, options=replace(options, follows_choice=False))
    with command_journal(own) as journal, closing(app.router_for(options)) as router:

        def routed(own: Journal) -> Journal:
            url = router.chosen_url(project := own.scope.project, DEFAULT_DEADLINE)
            chosen = router.journal(Route(project, url)) if url else own
            return replace(chosen, is_off=router.is_off(project))

        noted_in = settings.storage_dir / PROJECTS_FILE
        projects = Projects(journal, noted_in, routed, partial(_first_steps, settings))
        projects.note_home()
        viewer = _start_or_find(projects, arguments.port, key)
        access = viewer if isinstance(viewer, Access) else viewer.access
        console.report(server.address(access.port, access.secret, projects.home))
        once = server.address(access.port, access.ticket(), projects.home)
        if isinstance(viewer, Access):
            console.say("The viewer was running already.")
            if not arguments.no_open:
                webbrowser.open(once)
            return 0
        console.say("The viewer runs until you press Ctrl-C.")
        if not arguments.no_open:
            # Opening may not return until the browser closes, and the browser waits for a page.
            threading.Thread(target=webbrowser.open, args=[once], daemon=True).start()
        with viewer:
            viewer.serve_forever()
    return 0


def _first_steps(settings: Settings, project: Project) -> str:
    """For a project with no decision. Each command is a block, and fills the viewer's store."""
    project = find_project(project.folder) if project.folder else project
    options = replace(settings.options, project=project, project_as_given=None)
    there = replace(settings, options=options)
    is_given = settings.chosen["storage_dir"].source == "flag"
    flag = f" --storage-dir {shlex.quote(str(settings.storage_dir))}" if is_given else ""
    state, remedy = first_run.state_and_remedy(there)
    steps = {remedy: "Run"} if remedy else {}
    steps |= {command + flag: f"For {what}" for command, what in first_run.offers(there).items()}
    parts = [f"{lead}:\n```\n{command}\n```" for command, lead in steps.items()]
    if steps and project.folder:
        parts.append(f"The commands are for the folder `{project.folder}`.")
    return "\n\n".join([state, *parts])


def _key(settings: Settings) -> str:
    try:
        return kept_secret(settings.storage_dir / KEY_FILE)
    except OSError as error:  # a store in a read-only folder can be viewed all the same
        console.say(f"The viewer will have another port at its next start: {error}")
        return secrets.token_urlsafe(32)


def _start_or_find(projects: Projects, given: int | None, key: str) -> server.Viewer | Access:
    usual = usual_port(key)
    for port in range(usual, usual + _PORTS_TRIED) if given is None else [given]:
        try:
            return server.Viewer(projects, port, key)
        except OSError as error:
            if running := server.running_at(port, key):
                return running
            refusal = f"Cannot listen on port {port}: {error.strerror}"
        if given is None:
            console.say(f"{refusal}. Bookmarks to that port lead to another program for now.")
    raise OSError(f"{refusal}. Choose another with --port.")
