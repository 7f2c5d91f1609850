"""What each staged tool does, and the result that it gives."""

from typing import Any
from urllib.parse import quote

from thinkserver.protocol.caller import Caller
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError, StoreError, not_recorded
from thinkserver.thinking.model.session import DEFAULT_SESSION, Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.reading import stage_analysis
from thinkserver.thinking.reading.paging import Paging
from thinkserver.thinking.recording.writing import Change
from thinkserver.thinking.text.wording import SNIPPET_LENGTH, clip, counted
from thinkserver.thinking.thinker import Thinker
from thinkserver.thinking.transfer import exporting, importing
from thinkserver.thinking.transfer.exporting import session_labels
from thinkserver.thinking.transfer.files import EXPORTS_FOLDER, SessionFiles, display_path
from thinkserver.toolsets.binding import MAX_PAGE_BYTES, memory_warning
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.stages import arguments
from thinkserver.toolsets.stages.pi_files import PiFiles, is_pi_name
from thinkserver.toolsets.stages.receipts import receipt
from thinkserver.toolsets.stages.status import status

Result = dict[str, Any]

_RELATED_SNIPPET_LENGTH = 100


class Operations:
    def __init__(self, options: Options, pi_files: PiFiles) -> None:
        self._options = options
        self._pi_files = pi_files

    def process(self, sent: arguments.StagedStep, thinker: Thinker, _: Caller) -> Result:
        thought, journal = sent.as_thought(), thinker.journal
        wanted = Paging(window=journal.window, chars=_RELATED_SNIPPET_LENGTH + 1)
        try:
            earlier = journal.page(thinker.address(sent.name), wanted).thoughts
        except StoreError as error:
            raise not_recorded(error) from error
        change = thinker.extend(sent.name, Contents([thought]))
        done = self._receipt("process_thought", sent.name, change, journal)
        current = exporting.record(thought)
        keys = ("thoughtNumber", "totalThoughts", "nextThoughtNeeded", "stage", "tags", "timestamp")
        context = {"thoughtHistoryLength": done["postCount"], "currentStage": thought.stage}
        return {
            "thoughtAnalysis": {
                "currentThought": {key: current[key] for key in keys},
                "analysis": _analysis(thought, earlier),
                "context": context,
            },
            "receipt": done,
        }

    def history(self, sent: arguments.HistoryPage, thinker: Thinker, _: Caller) -> Result:
        wanted = Paging(
            offset=sent.offset,
            limit=sent.limit,
            chars=None if sent.include_full_thoughts else SNIPPET_LENGTH + 1,
            max_bytes=max(MAX_PAGE_BYTES, self._options.max_bytes),
        )
        page = thinker.journal.page(thinker.address(sent.name), wanted)
        records = [_record(each, whole=sent.include_full_thoughts) for each in page.thoughts]
        total = page.session.count if page.session else 0
        return {
            **session_labels(sent.name),
            "totalThoughts": total,
            "offset": sent.offset,
            "limit": sent.limit,
            "returnedThoughts": len(records),
            "hasMore": sent.offset + len(records) < total,
            "thoughts": records,
        }

    def status(self, sent: arguments.OutputLimits, thinker: Thinker, _: Caller) -> Result:
        return status(thinker.journal, self._options, self._pi_files)

    def summary(self, sent: arguments.InSession, thinker: Thinker, _: Caller) -> Result:
        thoughts = thinker.journal.page(thinker.address(sent.name), Paging(chars=0)).thoughts
        return {**session_labels(sent.name), "summary": stage_analysis.summarize(thoughts)}

    def scaffold(self, sent: arguments.Topic, thinker: Thinker, caller: Caller) -> Result:
        questions = stage_analysis.staged_questions(sent.topic.strip(), sent.num_thoughts)
        change = thinker.extend(sent.name, Contents(questions))
        done = self._receipt("sequential_think", sent.name, change, thinker.journal)
        return {**self.summary(sent, thinker, caller), "receipt": done}

    def clear(self, sent: arguments.InSession, thinker: Thinker, _: Caller) -> Result:
        before = next(iter(thinker.clear(thinker.address(sent.name))), None)
        done = receipt("clear_history", sent.name, Change(before, None))
        return _success(f"Cleared {counted(done['preCount'], 'thought')}.", done)

    def export(self, sent: arguments.SessionFile, thinker: Thinker, caller: Caller) -> Result:
        journal, now = thinker.journal, clock.now()
        files = self._files(journal, caller)
        if journal.scope.read_only:
            raise InvalidInputError("You may only read in this project, so no file was written.")
        found = journal.contents(thinker.address(sent.name))
        path, existed = files.write(sent.file_path, exporting.export(sent.name, found, now))
        session = found[0] if found else None
        facts = {"filePath": display_path(path), "overwroteExistingFile": existed, "warnings": ()}
        done = receipt(
            "export_session", sent.name, Change(session, session), exportedAt=now, **facts
        )
        return _success(f"Exported {counted(done['postCount'], 'thought')}.", done)

    def import_(self, sent: arguments.SessionFile, thinker: Thinker, caller: Caller) -> Result:
        journal = thinker.journal
        path, data = self._files(journal, caller).read(sent.file_path)
        imported = importing.parse(data)
        name = sent.name if sent.session_id else imported.name or DEFAULT_SESSION
        if name != DEFAULT_SESSION and not is_pi_name(name):
            rule = arguments.NAME_RULE
            raise InvalidInputError(f"The file's sessionId is not {rule}; pass a session_id")
        if imported.name not in (None, name):
            imported.warnings.append("session_id was used in place of the file's own sessionId.")
        self._pi_files.read_in(journal, name)
        done = self._receipt(
            "import_session", name, journal.replace(name, imported.contents), journal
        )
        done |= {
            "importedAt": done["savedAt"],
            "filePath": display_path(path),
            "overwroteExistingFile": False,
            "warnings": imported.warnings + done.get("warnings", []),
        }
        return _success(f"Imported {counted(len(imported.contents.thoughts), 'thought')}.", done)

    def _receipt(self, operation: str, name: str, change: Change, journal: Journal) -> Result:
        done = receipt(operation, name, change)
        causes = self._pi_files.unreadable(journal).get(name), memory_warning(journal)
        return done | {"warnings": list(filter(None, causes))} if any(causes) else done

    def _files(self, journal: Journal, caller: Caller) -> SessionFiles:
        storage, root, scope = journal.folder, self._options.files_root, journal.scope
        if root is None and (caller.remote or scope.logged_in):
            if storage is None:
                raise InvalidInputError(
                    "A server in memory needs --files-root (files_root in Python) to offer files"
                    " over HTTP or a stream"
                )
            root = storage / EXPORTS_FOLDER
        if root is not None and scope.logged_in:  # or one project could import another's export
            root /= "project-" + quote(scope.project.name, safe="")
        return SessionFiles(storage, root, scope.project.folder)


def _analysis(thought: Thought, earlier: list[Thought]) -> Result:
    related = stage_analysis.related(thought, earlier)
    return {
        "relatedThoughtsCount": len(related),
        "relatedThoughtSummaries": [
            {
                "thoughtNumber": other.number,
                "stage": other.stage,
                "snippet": clip(other.text, _RELATED_SNIPPET_LENGTH),
            }
            for other in related
        ],
        "progress": thought.number / thought.total * 100,
        "isFirstInStage": all(other.stage != thought.stage for other in earlier),
    }


def _record(thought: Thought, *, whole: bool) -> Result:
    record = exporting.redacted_record(thought)
    if not whole:
        record["snippet"] = clip(record.pop("thought"), SNIPPET_LENGTH)
    return record


def _success(message: str, done: Result) -> Result:
    return {"status": "success", "message": message, "receipt": done}
