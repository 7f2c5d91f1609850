"""What each staged tool does, and the result that it gives."""

from collections import Counter
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from thinkserver.protocol.context import Caller
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import DEFAULT_SESSION, Session
from thinkserver.thinking.model.store import FILE_NAME
from thinkserver.thinking.model.thought import STAGES, Stage, Thought
from thinkserver.thinking.reading.entries import masked, masked_contents
from thinkserver.thinking.reading.paging import Paging
from thinkserver.thinking.recording.steps import Change, Step
from thinkserver.thinking.text.wording import SNIPPET_LENGTH, clip, counted
from thinkserver.thinking.transfer import exporting, importing
from thinkserver.thinking.transfer.exporting import SCHEMA_VERSION, session_labels
from thinkserver.thinking.transfer.files import EXPORTS_FOLDER, SessionFiles, display_path
from thinkserver.toolsets.binding import MAX_PAGE_BYTES, memory_warning, reads_before_recording
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.stages import arguments
from thinkserver.toolsets.stages.pi_files import PiFiles, is_pi_name

Result = dict[str, Any]

_RELATED_SNIPPET_LENGTH = 100
_MOST_RELATED = 3
_MOST_TAGS = 5
_MOST_INSPECTED = 100

_STAGED_QUESTIONS: tuple[tuple[Stage, str], ...] = (
    ("Problem Definition", "What exactly is to be decided or solved in: {}?"),
    ("Problem Definition", "Which constraints and measures of success apply to: {}?"),
    ("Research", "What is already known, and from which sources, about: {}?"),
    ("Research", "Which facts are still missing about: {}?"),
    ("Analysis", "What are the options, and the evidence for each, in: {}?"),
    ("Analysis", "Which assumptions and risks could change the answer to: {}?"),
    ("Synthesis", "How do the findings fit together for: {}?"),
    ("Synthesis", "Which trade-offs remain in: {}?"),
    ("Conclusion", "What follows, and with how much confidence, for: {}?"),
    ("Conclusion", "What is the recommendation, and the next step, for: {}?"),
)
# A shorter sequence takes the first few of these, so that five cover all five stages.
_QUESTIONS_BY_NEED = (0, 4, 9, 2, 6, 5, 1, 3, 7, 8)


class Operations:
    def __init__(self, options: Options, pi_files: PiFiles) -> None:
        self._options = options
        self._pi_files = pi_files

    def process(self, sent: arguments.StagedStep, journal: Journal, _: Caller) -> Result:
        thought = sent.as_thought()
        wanted = Paging(window=journal.window, chars=_RELATED_SNIPPET_LENGTH + 1)
        with reads_before_recording():
            earlier = journal.page(journal.scope.address(sent.name), wanted).thoughts
        done = self._append("process_thought", [thought], sent.name, journal)
        current = exporting.record(masked(thought))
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

    def history(self, sent: arguments.HistoryPage, journal: Journal, _: Caller) -> Result:
        wanted = Paging(
            offset=sent.offset,
            limit=sent.limit,
            chars=None if sent.include_full_thoughts else SNIPPET_LENGTH + 1,
            max_bytes=max(MAX_PAGE_BYTES, self._options.max_bytes),
        )
        page = journal.page(journal.scope.address(sent.name), wanted)
        records = list(map(exporting.record, page.thoughts))
        if not sent.include_full_thoughts:
            for record in records:
                record["snippet"] = clip(record.pop("thought"), SNIPPET_LENGTH)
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

    def status(self, sent: arguments.OutputLimits, journal: Journal, _: Caller) -> Result:
        """Counts, fingerprints and settings, and no thought's content."""
        own_default = journal.scope.address(DEFAULT_SESSION)
        stored = journal.sessions(project=journal.scope.project.name, origins=["thoughts"])
        default = next((each for each in stored if each.address == own_default), None)
        named = [each for each in stored if each is not default]
        rows = {DEFAULT_SESSION: _status_row(DEFAULT_SESSION, default)}
        for each in named[:_MOST_INSPECTED]:
            rows.setdefault(each.name, _status_row(each.name, each))
        # pi's files are counted where they lie. Only asking for a session makes it this project's.
        in_files = list(filter(journal.may_adopt, self._pi_files.names(journal)))
        for name in [DEFAULT_SESSION, *in_files[: max(0, _MOST_INSPECTED - len(named))]]:
            if contents := self._pi_files.waiting(journal, name):
                last = next((each.timestamp for each in contents.thoughts[-1:]), None) or None
                counts = {"thoughtCount": len(contents.thoughts), "lastUpdated": last}
                rows[name] = _status_row(name, None) | counts
        inspected = len(rows) - 1
        unreadable = self._pi_files.unreadable(journal)
        count = len(named) + len(set(in_files) - unreadable.keys())
        for name, cause in unreadable.items():
            rows[name] = rows.get(name, _status_row(name, None)) | {"corrupt": True, "error": cause}
        folder = journal.folder and display_path(journal.folder)
        return {
            "storageDir": folder,
            "defaultSessionFile": journal.folder and display_path(journal.folder / FILE_NAME),
            "pathDisclosure": "home_redacted" if (folder or "~").startswith("~") else "absolute",
            "namedSessionCount": count,
            "totalThoughts": sum(row["thoughtCount"] for row in rows.values()),
            "sessions": list(rows.values()),
            "effectiveConfig": {
                "storageDir": folder,
                "maxBytes": self._options.max_bytes,
                "maxLines": self._options.max_lines,
                "sources": {
                    "storageDir": self._options.sources.get("storage_dir", "default"),
                    "maxBytes": self._options.sources.get("max_bytes", "default"),
                    "maxLines": self._options.sources.get("max_lines", "default"),
                },
            },
            "writable": journal.status().writable and not journal.outage,
            "backupFiles": self._pi_files.backups(journal),
            "statusCompleteness": {
                "complete": inspected == count,
                "inspectedNamedSessions": inspected,
                "namedSessionThreshold": _MOST_INSPECTED,
            },
            "schemaVersion": SCHEMA_VERSION,
        }

    def summary(self, sent: arguments.InSession, journal: Journal, _: Caller) -> Result:
        thoughts = journal.page(journal.scope.address(sent.name), Paging(chars=0)).thoughts
        return {**session_labels(sent.name), "summary": _summary(thoughts)}

    def scaffold(self, sent: arguments.Topic, journal: Journal, caller: Caller) -> Result:
        questions = _staged_questions(sent.topic.strip(), sent.num_thoughts)
        done = self._append("sequential_think", questions, sent.name, journal)
        return {**self.summary(sent, journal, caller), "receipt": done}

    def clear(self, sent: arguments.InSession, journal: Journal, _: Caller) -> Result:
        before = next(iter(journal.clear(journal.scope.address(sent.name))), None)
        done = _receipt("clear_history", sent.name, Change(before, None))
        return _success(f"Cleared {counted(done['preCount'], 'thought')}.", done)

    def export(self, sent: arguments.SessionFile, journal: Journal, caller: Caller) -> Result:
        now = clock.now()
        files = self._files(journal, caller)
        found = journal.contents(journal.scope.address(sent.name))
        found = found and (found[0], masked_contents(found[1]))
        path, existed = files.write(sent.file_path, exporting.export(sent.name, found, now))
        session = found[0] if found else None
        facts = {"filePath": display_path(path), "overwroteExistingFile": existed, "warnings": ()}
        done = _receipt("export_session", sent.name, Change(session, session))
        done |= {"exportedAt": now, **facts}
        return _success(f"Exported {counted(done['postCount'], 'thought')}.", done)

    def import_(self, sent: arguments.SessionFile, journal: Journal, caller: Caller) -> Result:
        path, data = self._files(journal, caller).read(sent.file_path)
        imported = importing.parse(data)
        name = sent.name if sent.session_id else imported.name or DEFAULT_SESSION
        if name != DEFAULT_SESSION and not is_pi_name(name):
            rule = arguments.NAME_RULE
            raise InvalidInputError(f"The file's sessionId is not {rule}; pass a session_id")
        if imported.name not in (None, name):
            imported.warnings.append("session_id was used in place of the file's own sessionId.")
        self._pi_files.read_in(journal, name)
        change = journal.load(name, imported.contents, "replace")
        done = _receipt("import_session", name, change)
        done |= {
            "importedAt": done["savedAt"],
            "filePath": display_path(path),
            "overwroteExistingFile": False,
            "warnings": imported.warnings + self._warnings(name, journal),
        }
        return _success(f"Imported {counted(len(imported.contents.thoughts), 'thought')}.", done)

    def _append(self, tool: str, thoughts: list[Thought], name: str, journal: Journal) -> Result:
        recorded = journal.record(Step(thoughts, name, by_numbers=False, with_change=True))
        done = _receipt(tool, name, recorded.change)
        if warnings := self._warnings(name, journal):
            done["warnings"] = warnings
        return done

    def _warnings(self, name: str, journal: Journal) -> list[str]:
        causes = self._pi_files.unreadable(journal).get(name), memory_warning(journal)
        return list(filter(None, causes))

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
    """Thoughts of the same stage are the most related, then those that share the most tags."""
    tags = set(thought.tags)
    same_stage = [it for it in earlier if it.stage == thought.stage]
    by_tags = [it for it in earlier if it.stage != thought.stage and tags.intersection(it.tags)]
    by_tags.sort(key=lambda it: len(tags.intersection(it.tags)), reverse=True)
    related = (same_stage + by_tags)[:_MOST_RELATED]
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
        "isFirstInStage": not same_stage,
    }


def _status_row(name: str, session: Session | None) -> Result:
    return {
        "sessionId": session_labels(name)["sessionId"],
        "label": name,
        "thoughtCount": session.count if session else 0,
        "lastUpdated": session and session.updated_at,
        "isDefault": name == DEFAULT_SESSION,
        "stateFingerprint": _fingerprint(session),
    }


def _fingerprint(session: Session | None) -> str:
    """A session only grows until its name starts over, so its token and length are its state."""
    return sha256(f"{session.token}:{session.last}".encode() if session else b"").hexdigest()


def _receipt(operation: str, name: str, change: Change) -> Result:
    before, after = change
    return {
        "operation": operation,
        **session_labels(name),
        "preCount": before.count if before else 0,
        "postCount": after.count if after else 0,
        "changed": _fingerprint(before) != _fingerprint(after),
        "savedAt": clock.now(),
        "stateFingerprint": _fingerprint(after),
    }


def _success(message: str, done: Result) -> Result:
    return {"status": "success", "message": message, "receipt": done}


def _summary(thoughts: list[Thought]) -> dict[str, Any] | str:
    if not thoughts:
        return "No thoughts have been recorded in this session yet."
    stages = exporting.count_stages(thoughts)
    tags = Counter(tag for thought in thoughts for tag in thought.tags)
    in_order = sorted(thoughts, key=lambda thought: thought.number)
    planned = max(thought.total for thought in thoughts)
    return {
        "totalThoughts": len(thoughts),
        "stages": stages,
        "timeline": [{"number": thought.number, "stage": thought.stage} for thought in in_order],
        "topTags": [{"tag": tag, "count": count} for tag, count in tags.most_common(_MOST_TAGS)],
        "completionStatus": {
            "hasAllStages": len(stages) == len(STAGES),
            "percentComplete": min(100.0, len(thoughts) / planned * 100),
        },
    }


def _staged_questions(topic: str, count: int) -> list[Thought]:
    chosen = [_STAGED_QUESTIONS[index] for index in sorted(_QUESTIONS_BY_NEED[:count])]
    return [
        Thought(question.format(topic), number, count, stage=stage)
        for number, (stage, question) in enumerate(chosen, 1)
    ]
