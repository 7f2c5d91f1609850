"""`why`."""

import os
import re
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from thinkserver.cli import console
from thinkserver.cli.commands.finding import command_journal, project_path
from thinkserver.cli.commands.listing import PATIENT, as_json
from thinkserver.cli.settings import Settings, UsageError
from thinkserver.lenient import json_text
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.session import Decision
from thinkserver.thinking.projects import commits
from thinkserver.thinking.reading import review, summary, why
from thinkserver.thinking.reading.why import Reason
from thinkserver.thinking.text.wording import label, own_text
from thinkserver.views import review as view
from thinkserver.views import terminal

_CONCLUSION_LENGTH = 400
_LINES = re.compile(r"(.+):(([0-9]{1,9})(?:-([0-9]{1,9}))?)")


def run_why(arguments: Namespace, settings: Settings) -> int:
    if (arguments.file is None) == (arguments.diff is None):
        raise UsageError("why takes either a FILE or --diff (see thinkserver why --help)")
    if arguments.format and (arguments.json or arguments.diff is None):
        raise UsageError("--format goes with --diff, and not with --json")
    if arguments.my_words and arguments.format != "markdown":
        raise UsageError("--my-words goes with --format markdown")
    root = settings.options.project.folder
    with command_journal(settings) as journal:
        journal.seen_by(journal.scope, PATIENT).catch_up()
        if arguments.diff is not None:
            return _review(journal, root, arguments)
        reasons, nothing = _reasons_for(journal, arguments.file, root)
    if not reasons:
        console.say(nothing)
    if arguments.json:
        console.emit_json(json_text.indented(list(map(_reason_as_json, reasons))))
    for index, reason in enumerate(() if arguments.json else reasons):
        places = {it.path: it.in_words() for it in reason.histories}
        console.emit("\n" if index else "")
        _emit(summary.on_files(reason.decision, places), places, journal)
        if reason.lines:
            console.report(f"  {summary.surviving(reason.lines)}")
    return 0 if reasons else 1


def _review(journal: Journal, root: Path | None, arguments: Namespace) -> int:
    files = commits.change_since(root, arguments.diff)
    with journal.look() as lookup:
        changed, explained = (
            [(summary.on_files(lookup.decision(it, whole=True), at), at) for it, at in each.items()]
            for each in (review.taken_out(lookup, files), review.added(lookup, files))
        )
    if not (changed or explained):
        console.say("No decision wrote any line of it." if files else "There is no change.")
    if review.MOST_LISTED in (len(changed), len(explained)):
        console.say(f"Only the {review.MOST_LISTED} with the most lines are listed.")
    if arguments.json:
        lists = {"changes": _parts_as_json(changed), "why": _parts_as_json(explained)}
        console.emit_json(json_text.indented(lists))
    elif arguments.format == "markdown":
        console.emit(view.markdown(changed, explained, with_person=arguments.my_words))
    else:
        for title, parts in (view.CHANGED, changed), (view.EXPLAINED, explained):
            console.emit(f"{title}:\n\n" if parts else "")
            for decision, lines in parts:
                _emit(decision, {path: view.ranges(it) for path, it in lines.items()}, journal)
                console.emit("\n")
    return 0 if changed or explained else 1


def _reasons_for(journal: Journal, asked: str, root: Path | None) -> tuple[list[Reason], str]:
    """And what to say if there are none. A file of that very name goes before other readings."""
    is_there = os.path.lexists(asked)
    place = None if is_there else _LINES.fullmatch(asked)
    path = project_path(place[1] if place else asked, root)
    if place and root is None:
        console.say("This project has no folder to read the line in, so all of the file counts.")
    span = (int(place[3]), int(place[4] or place[3])) if place and root else None
    with journal.look() as lookup:
        reasons = why.reasons(lookup, path, span)
    if place and root:
        return reasons, f"No decision wrote {'lines' if place[4] else 'line'} {place[2]} of {path}."
    if not (reasons or is_there) and (name := asked.removesuffix("()")).isidentifier():
        found = journal.with_words(None, partial(why.reasons_for_name, name))
        return found, f"No decision wrote or names {name}."
    return reasons, f"No decision names {path or 'a file'}."


def _reason_as_json(reason: Reason) -> dict[str, Any]:
    decision = summary.on_files(reason.decision, [it.path for it in reason.histories])
    return _explained(decision) | {"since": reason.histories, "lines": reason.lines}


def _parts_as_json(parts: view.Parts) -> list[dict[str, Any]]:
    return [
        _explained(decision) | {"places": {path: view.runs(it) for path, it in lines.items()}}
        for decision, lines in parts
    ]


def _explained(decision: Decision) -> dict[str, Any]:
    reason = summary.outcome(decision, _CONCLUSION_LENGTH)
    return as_json(decision) | {"reason": reason, "rejected": decision.rejected}


def _emit(decision: Decision, places: dict[str, str], journal: Journal) -> None:
    facts = [label(decision.id, 200), own_text(decision.headline, 200), decision.session.date]
    facts += summary.caveat(decision) + summary.origin_note(decision, journal.scope.project.name)
    heading = terminal.escape(" · ".join(facts))
    console.emit(terminal.paint(heading, terminal.BOLD, colour=console.uses_colour(1)) + "\n")
    console.report(f"  {summary.outcome(decision, _CONCLUSION_LENGTH)}")
    for rejection in decision.rejected:
        console.report(f"  {summary.rejection(rejection, _CONCLUSION_LENGTH)}")
    for path, remark in places.items():
        console.report(f"  {path}: {remark}" if remark else f"  {path}")
