"""`sessions` and `search`."""

from argparse import Namespace
from typing import Any

from thinkserver.cli import console
from thinkserver.cli.commands.finding import command_journal, point_elsewhere
from thinkserver.cli.settings import Settings
from thinkserver.lenient import json_text
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.session import LISTED, Decision, Hit
from thinkserver.thinking.reading import summary
from thinkserver.thinking.text.wording import one_line
from thinkserver.views import terminal

PATIENT = Deadline(following=5)
"""A person who asks would rather wait a little than miss what was just pulled."""
_WIDEST_COLUMN = 60


def run_sessions(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        journal.seen_by(journal.scope, PATIENT).catch_up()
        decisions = journal.decisions(
            trashed=arguments.trash,
            everywhere=arguments.all_projects,
            whole=arguments.json,
            origins=["commit"] if arguments.commits else LISTED,
        )
        if not decisions and arguments.trash:
            console.say("The trash is empty.")
        elif not decisions and journal.sessions(origins=["commit"], limit=1):
            console.say(
                "No session is recorded yet. --commits lists the commits that are followed."
            )
        elif not decisions:
            point_elsewhere(journal)
    if not (decisions or arguments.trash or arguments.json):
        from thinkserver.cli.commands import first_run

        first_run.suggest(settings)
    if arguments.json:
        console.emit_json(json_text.indented(list(map(as_json, decisions))))
    elif decisions:
        _emit_sessions(decisions, journal.scope.project.name, trashed=arguments.trash)
    return 0


def run_search(arguments: Namespace, settings: Settings) -> int:
    """Exits 1 when nothing matches, as grep does."""
    query, everywhere = " ".join(arguments.words), arguments.all_projects
    with command_journal(settings) as journal:
        patient = journal.seen_by(journal.scope, PATIENT)
        hits = patient.search(query, arguments.limit, everywhere=everywhere)
        if not hits:
            console.say("No thought has any of these words.")
        if not hits and not everywhere:
            point_elsewhere(journal)
    if arguments.json:
        console.emit_json(json_text.indented(list(map(_hit_as_json, hits))))
    else:
        for line in summary.hit_lines(hits, None if everywhere else journal.scope.project.name):
            console.report(line)
    return 0 if hits else 1


def as_json(decision: Decision) -> dict[str, Any]:
    session, about = decision.session, decision.session.about
    return {
        "name": session.name,
        "id": decision.id,
        "project": session.project,
        "thoughts": session.count,
        "state": session.state,
        "holds": decision.holds,
        "origin": session.origin,
        "updated": session.updated_at,
        "trashed": session.trashed_at,
        "opening": one_line(decision.opening.thought.text, 60),
        "title": decision.title,
        "conclusion": decision.conclusion and decision.conclusion.thought.text,
        "replaces": next(iter(decision.replaces), None),
        "replacedBy": decision.replaced_by,
        "author": about.author,
        "commit": about.commit,
        "gitBranch": about.git_branch,
        "files": decision.files,
    }


def _hit_as_json(hit: Hit) -> dict[str, Any]:
    whole = as_json(hit.decision)
    return {
        "session": whole["name"],
        "position": hit.entry.position,
        "timestamp": hit.entry.thought.timestamp,
        "branch": hit.entry.thought.branch,
        "author": hit.entry.thought.author or whole["author"],
        "excerpt": hit.excerpt,
        "supersededBy": hit.entry.superseded_by,
        "rejected": hit.rejected,
        **{key: whole[key] for key in ("id", "project", "title", "conclusion", "replacedBy")},
    }


def _state(decision: Decision) -> str:
    state = summary.state_here(decision)
    return f"{state}, captured" if decision.session.origin == "conversation" else state


def _emit_sessions(decisions: list[Decision], home: str, *, trashed: bool) -> None:
    """A row for each, and its conclusion on a line of its own, which leaves it room."""
    sessions = [decision.session for decision in decisions]
    has_others = any(it.project != home and not it.source for it in sessions)
    has_authors = any(it.about.author for it in sessions)
    columns = {
        "NAME": [decision.id for decision in decisions],
        "PROJECT": [it.project for it in sessions if has_others],
        "AUTHOR": [it.about.author or "" for it in sessions if has_authors],
        "TRASHED": [clock.local(it.trashed_at or "") for it in sessions if trashed],
        "UPDATED": [clock.local(it.updated_at) for it in sessions],
        "THOUGHTS": [str(it.count) for it in sessions],
        "STATE": list(map(_state, decisions)),
        "TITLE": [decision.title for decision in decisions],
    }
    cells = [[name, *map(terminal.escape, values)] for name, values in columns.items() if values]
    widths = [min(_WIDEST_COLUMN, max(map(terminal.width, column))) for column in cells]
    head, *rows = (
        "  ".join(map(terminal.pad, row, widths)).rstrip() for row in zip(*cells, strict=True)
    )
    colour, room = console.uses_colour(1), (console.columns() or 140) - 20
    lines = [terminal.paint(head, terminal.BOLD, colour=colour)]
    for row, decision in zip(rows, decisions, strict=True):
        lines.append(row)
        if decision.conclusion:
            outcome = terminal.escape(summary.outcome(decision, room))
            lines.append(terminal.paint(f"  {outcome}", terminal.DIM, colour=colour))
    console.emit("\n".join(lines) + "\n")
