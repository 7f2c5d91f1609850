"""What each staged tool does, and the result that it gives."""

from typing import Any

from thinkserver.thinking import clock, stage_analysis
from thinkserver.thinking.errors import InvalidInputError
from thinkserver.thinking.exchange import exporting, importing
from thinkserver.thinking.exchange.exporting import session_labels
from thinkserver.thinking.exchange.files import EXPORTS_FOLDER, SessionFiles, shown
from thinkserver.thinking.exchange.pi_files import PiFiles, is_pi_name
from thinkserver.thinking.session import DEFAULT_SESSION, Session
from thinkserver.thinking.thinker import Thinker
from thinkserver.thinking.thought import Thought
from thinkserver.thinking.wording import SNIPPET_LENGTH, clip, counted
from thinkserver.toolsets.stages import arguments
from thinkserver.toolsets.stages.receipts import receipt
from thinkserver.toolsets.stages.status import status
from thinkserver.toolsets.workspace import Workspace

Result = dict[str, Any]

_RELATED_SNIPPET_LENGTH = 100


class Operations:
    def __init__(self, workspace: Workspace) -> None:
        self._journal = workspace.journal
        self._store = workspace.journal.store
        self._options = workspace.options
        self._pi_files = PiFiles(workspace.journal, workspace.log)
        self._journal.before_use = self._pi_files.read_in

    def process(self, sent: arguments.StagedStep, thinker: Thinker) -> Result:
        thought = Thought(
            sent.thought,
            sent.thought_number,
            sent.total_thoughts,
            sent.next_thought_needed,
            stage=sent.stage,
            tags=sent.tags,
            axioms=sent.axioms_used,
            assumptions=sent.assumptions_challenged,
        )
        thinker.resolve(sent.name)
        with self._store.transaction("append"):
            before = self._journal.session(sent.name)
            analysis = self._analyse(thought, before)
            thinker.add(thought, sent.name)
            done = self._receipt("process_thought", sent.name, before)
        current = exporting.record(thought)
        keys = ("thoughtNumber", "totalThoughts", "nextThoughtNeeded", "stage", "tags", "timestamp")
        return {
            "thoughtAnalysis": {
                "currentThought": {key: current[key] for key in keys},
                "analysis": analysis,
                "context": {"thoughtHistoryLength": done["postCount"], "currentStage": sent.stage},
            },
            "receipt": done,
        }

    def history(self, sent: arguments.HistoryPage, thinker: Thinker) -> Result:
        session = self._journal.session(thinker.resolve(sent.name))
        records = []
        if session:
            start = session.first + sent.offset
            entries = self._store.entries(session, start, start + sent.limit - 1)
            records = [_record(each.thought, whole=sent.include_full_thoughts) for each in entries]
        total = session.count if session else 0
        return {
            **session_labels(sent.name),
            "totalThoughts": total,
            "offset": sent.offset,
            "limit": sent.limit,
            "returnedThoughts": len(records),
            "hasMore": sent.offset + len(records) < total,
            "thoughts": records,
        }

    def status(self, sent: arguments.OutputLimits, thinker: Thinker) -> Result:
        return status(self._journal, self._options, self._pi_files)

    def summary(self, sent: arguments.InSession, thinker: Thinker) -> Result:
        session = self._journal.session(thinker.resolve(sent.name))
        entries = self._store.entries(session, with_text=False) if session else ()
        summary = stage_analysis.summarize([entry.thought for entry in entries])
        return {**session_labels(sent.name), "summary": summary}

    def scaffold(self, sent: arguments.Topic, thinker: Thinker) -> Result:
        questions = stage_analysis.staged_questions(sent.topic.strip(), sent.num_thoughts)
        thinker.resolve(sent.name)
        with self._store.transaction("append"):
            before = self._journal.session(sent.name)
            for question in questions:
                thinker.add(question, sent.name)
            done = self._receipt("sequential_think", sent.name, before)
        return {**self.summary(sent, thinker), "receipt": done}

    def clear(self, sent: arguments.InSession, thinker: Thinker) -> Result:
        before = self._journal.session(thinker.resolve(sent.name))
        thinker.clear([before] if before else [])
        done = receipt("clear_history", sent.name, before, None)
        return _success(f"Cleared {counted(done['preCount'], 'thought')}.", done)

    def export(self, sent: arguments.SessionFile, thinker: Thinker) -> Result:
        session, now = self._journal.session(thinker.resolve(sent.name)), clock.now()
        document = exporting.export(self._store, sent.name, session, now)
        path, existed = self._files(thinker).write(sent.file_path, document)
        facts = {"filePath": shown(path), "overwroteExistingFile": existed, "warnings": ()}
        done = receipt("export_session", sent.name, session, session, exportedAt=now, **facts)
        return _success(f"Exported {counted(done['postCount'], 'thought')}.", done)

    def import_(self, sent: arguments.SessionFile, thinker: Thinker) -> Result:
        path, data = self._files(thinker).read(sent.file_path)
        imported = importing.parse(data)
        name = sent.name if sent.session_id else imported.name or DEFAULT_SESSION
        if name != DEFAULT_SESSION and not is_pi_name(name):
            rule = arguments.NAME_RULE
            raise InvalidInputError(f"The file's sessionId is not {rule}; pass a session_id")
        if imported.name not in (None, name):
            imported.warnings.append("session_id was used in place of the file's own sessionId.")
        thinker.resolve(name)
        with self._store.transaction("write"):
            before = self._journal.session(name)
            self._journal.replace(name, imported.thoughts)
            done = self._receipt("import_session", name, before)
        done |= {
            "importedAt": done["savedAt"],
            "filePath": shown(path),
            "overwroteExistingFile": False,
            "warnings": imported.warnings,
        }
        return _success(f"Imported {counted(len(imported.thoughts), 'thought')}.", done)

    def _analyse(self, thought: Thought, session: Session | None) -> Result:
        earlier, related = [], []
        if session:
            start = self._journal.window_start(session)
            earlier = list(self._store.entries(session, start, with_text=False))
            chosen = stage_analysis.related(thought, earlier)
            related = [self._store.entry(session, each.position).thought for each in chosen]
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
            "isFirstInStage": all(each.thought.stage != thought.stage for each in earlier),
        }

    def _receipt(self, operation: str, name: str, before: Session | None) -> Result:
        done = receipt(operation, name, before, self._journal.session(name))
        if unreadable := self._pi_files.unreadable.get(name):
            done["warnings"] = [unreadable]
        return done

    def _files(self, thinker: Thinker) -> SessionFiles:
        storage, root = self._store.folder, self._options.files_root
        if root is None and thinker.remote:
            if storage is None:
                raise InvalidInputError("Over HTTP and in memory, the file tools need --files-root")
            root = storage / EXPORTS_FOLDER
        return SessionFiles(storage, root)


def _record(thought: Thought, *, whole: bool) -> Result:
    record = exporting.redacted_record(thought)
    if not whole:
        record["snippet"] = clip(record.pop("thought"), SNIPPET_LENGTH)
    return record


def _success(message: str, done: Result) -> Result:
    return {"status": "success", "message": message, "receipt": done}
