"""`sessions` and `search`."""

from argparse import Namespace
from typing import Any

from thinkserver.cli import console
from thinkserver.cli.commands.finding import open_journal, point_elsewhere, storable
from thinkserver.cli.settings import Settings
from thinkserver.lenient import json_text
from thinkserver.thinking.search import Hit, search
from thinkserver.thinking.session import Session
from thinkserver.thinking.store import Store
from thinkserver.thinking.wording import one_line
from thinkserver.views import terminal


def run_sessions(arguments: Namespace, settings: Settings) -> int:
    with open_journal(settings) as journal, journal.store.transaction("read"):
        project = None if arguments.all_projects else journal.project
        sessions = journal.store.sessions(project, trashed=arguments.trash)
        rows = [_session_row(journal.store, session) for session in sessions]
        if not rows and arguments.trash:
            console.say("The trash is empty.")
        elif not rows:
            point_elsewhere(journal)
    if arguments.json:
        console.emit_json(json_text.indented(rows))
    elif rows:
        keys = ["name", "updated", "thoughts", "state", "opening"]
        keys[1:1] = ["project"] * arguments.all_projects + ["trashed"] * arguments.trash
        _emit_table([[key.upper() for key in keys], *([_cell(r, k) for k in keys] for r in rows)])
    return 0


def run_search(arguments: Namespace, settings: Settings) -> int:
    """Exits 1 when nothing matches, as grep does."""
    with open_journal(settings) as journal:
        project = None if arguments.all_projects else journal.project
        hits = search(
            journal.store, storable(" ".join(arguments.words)), project, None, arguments.limit
        )
        if not hits:
            console.say("No thought has any of these words.")
        if not hits and project:
            point_elsewhere(journal)
    if arguments.json:
        console.emit_json(json_text.indented([_hit_row(hit) for hit in hits]))
    else:
        for hit in hits:
            where = f"{hit.session.project}: " if arguments.all_projects else ""
            console.report(where + hit.as_line())
    return 0 if hits else 1


def _session_row(store: Store, session: Session) -> dict[str, Any]:
    return {
        "name": session.name,
        "project": session.project,
        "thoughts": session.count,
        "state": session.state,
        "updated": session.updated_at,
        "trashed": session.trashed_at,
        "opening": one_line(store.opening(session).thought.text, 60),
    }


def _hit_row(hit: Hit) -> dict[str, Any]:
    return {
        "session": hit.session.name,
        "project": hit.session.project,
        "position": hit.entry.position,
        "timestamp": hit.entry.thought.timestamp,
        "branch": hit.entry.thought.branch,
        "excerpt": hit.excerpt,
        "supersededBy": hit.entry.superseded_by,
    }


def _cell(row: dict[str, Any], key: str) -> str:
    return terminal.escape(row[key][:10] if key in ("updated", "trashed") else str(row[key]))


def _emit_table(rows: list[list[str]]) -> None:
    widths = [min(60, max(map(terminal.width, column))) for column in zip(*rows, strict=True)]
    head, *body = ("  ".join(map(terminal.pad, row, widths)).rstrip() for row in rows)
    head = terminal.paint(head, terminal.BOLD, colour=console.uses_colour(1))
    console.emit("\n".join([head, *body]) + "\n")
