"""`sessions`, `search` and `why`."""

import os
import re
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from thinkserver.cli import console
from thinkserver.cli.commands.finding import as_text, command_journal, point_elsewhere, project_path
from thinkserver.cli.settings import Settings
from thinkserver.lenient import json_text
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.session import LISTED, Decision, Hit
from thinkserver.thinking.reading import summary, why
from thinkserver.thinking.reading.why import Reason
from thinkserver.thinking.text.wording import label, one_line, own_text
from thinkserver.views import terminal

_PATIENT = Deadline(following=5)
"""A person who asks would rather wait a little than miss what was just pulled."""
_WIDEST_COLUMN = 60
_CONCLUSION_LENGTH = 300


def run_sessions(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        journal.seen_by(journal.scope, _PATIENT).catch_up()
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
        console.emit_json(json_text.indented(list(map(_as_json, decisions))))
    elif decisions:
        _emit_sessions(decisions, journal.scope.project.name, trashed=arguments.trash)
    return 0


def run_search(arguments: Namespace, settings: Settings) -> int:
    """Exits 1 when nothing matches, as grep does."""
    query, everywhere = as_text(" ".join(arguments.words)), arguments.all_projects
    with command_journal(settings) as journal:
        patient = journal.seen_by(journal.scope, _PATIENT)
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


def run_why(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        journal.seen_by(journal.scope, _PATIENT).catch_up()
        reasons, nothing = _reasons_for(journal, arguments.file, settings.options.project.folder)
    if not reasons:
        console.say(nothing)
    if arguments.json:
        console.emit_json(json_text.indented(list(map(_reason_as_json, reasons))))
    else:
        for index, reason in enumerate(reasons):
            console.emit("\n" if index else "")
            _emit_reason(reason, journal.scope.project.name)
    return 0 if reasons else 1


def _reasons_for(journal: Journal, asked: str, root: Path | None) -> tuple[list[Reason], str]:
    """And what to say if there are none. A file of that very name goes before other readings."""

    def behind(path: str, span: tuple[int, int] | None = None) -> list[Reason]:
        with journal.look() as lookup:
            return why.reasons(lookup, path, span)

    is_there = os.path.lexists(asked)
    if not is_there and (place := re.fullmatch(r"(.+):(([0-9]{1,9})(?:-([0-9]{1,9}))?)", asked)):
        path, span = project_path(place[1], root), (int(place[3]), int(place[4] or place[3]))
        if root is None:
            console.say(
                "This project has no folder to read the line in, so all of the file counts."
            )
            return behind(path), f"No decision names {path}."
        return behind(
            path, span
        ), f"No decision wrote {'lines' if place[4] else 'line'} {place[2]} of {path}."
    reasons = behind(path := project_path(asked, root))
    if not (reasons or is_there) and (name := asked.removesuffix("()")).isidentifier():
        found = journal.with_words(None, partial(why.reasons_for_name, name))
        return found, f"No decision wrote or names {name}."
    return reasons, f"No decision names {path or 'a file'}."


def _as_json(decision: Decision) -> dict[str, Any]:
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
    whole = _as_json(hit.decision)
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


def _reason_as_json(reason: Reason) -> dict[str, Any]:
    return _as_json(reason.decision) | {
        "rejected": reason.decision.rejected,
        "since": reason.histories,
        "lines": reason.lines,
    }


def _emit_reason(reason: Reason, home: str) -> None:
    decision, session = reason.decision, reason.decision.session
    facts = [
        label(decision.id, 200),
        own_text(decision.headline, 200),
        session.date,
        *summary.caveat(decision),
    ]
    heading = terminal.escape(" · ".join(facts + summary.origin_note(decision, home)))
    console.emit(terminal.paint(heading, terminal.BOLD, colour=console.uses_colour(1)) + "\n")
    console.report(f"  {summary.outcome(decision, _CONCLUSION_LENGTH)}")
    for rejection in decision.rejected:
        console.report(f"  {summary.rejection(rejection, _CONCLUSION_LENGTH)}")
    for history in reason.histories:
        console.report(": ".join(filter(None, [f"  {history.path}", history.in_words()])))
    if reason.lines:
        console.report(f"  {summary.surviving(reason.lines)}")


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
        "STATE": list(map(summary.state_here, decisions)),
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
