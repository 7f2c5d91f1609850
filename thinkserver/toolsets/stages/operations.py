"""What each staged tool does, and the result that it gives."""

from collections import Counter
from typing import Any
from urllib.parse import quote

from thinkserver.protocol.context import Caller
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import DEFAULT_SESSION
from thinkserver.thinking.model.thought import STAGES, Stage, Thought
from thinkserver.thinking.reading.entries import masked, masked_contents
from thinkserver.thinking.reading.paging import Paging
from thinkserver.thinking.recording.steps import Change, Step
from thinkserver.thinking.text.wording import SNIPPET_LENGTH, clip, counted
from thinkserver.thinking.transfer import exporting, importing
from thinkserver.thinking.transfer.exporting import session_labels
from thinkserver.thinking.transfer.files import EXPORTS_FOLDER, SessionFiles, display_path
from thinkserver.toolsets.binding import MAX_PAGE_BYTES, memory_warning, reads_before_recording
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.stages import arguments
from thinkserver.toolsets.stages.pi_files import PiFiles, is_pi_name
from thinkserver.toolsets.stages.status import receipt, status

Result = dict[str, Any]

_RELATED_SNIPPET_LENGTH = 100
_MOST_RELATED = 3
_MOST_TAGS = 5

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
        change = _append([thought], sent.name, journal)
        done = self._receipt("process_thought", sent.name, change, journal)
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

    def status(self, sent: arguments.OutputLimits, journal: Journal, _: Caller) -> Result:
        return status(journal, self._options, self._pi_files)

    def summary(self, sent: arguments.InSession, journal: Journal, _: Caller) -> Result:
        thoughts = journal.page(journal.scope.address(sent.name), Paging(chars=0)).thoughts
        return {**session_labels(sent.name), "summary": _summary(thoughts)}

    def scaffold(self, sent: arguments.Topic, journal: Journal, caller: Caller) -> Result:
        questions = _staged_questions(sent.topic.strip(), sent.num_thoughts)
        change = _append(questions, sent.name, journal)
        done = self._receipt("sequential_think", sent.name, change, journal)
        return {**self.summary(sent, journal, caller), "receipt": done}

    def clear(self, sent: arguments.InSession, journal: Journal, _: Caller) -> Result:
        before = next(iter(journal.clear(journal.scope.address(sent.name))), None)
        done = receipt("clear_history", sent.name, Change(before, None))
        return _success(f"Cleared {counted(done['preCount'], 'thought')}.", done)

    def export(self, sent: arguments.SessionFile, journal: Journal, caller: Caller) -> Result:
        now = clock.now()
        files = self._files(journal, caller)
        found = journal.contents(journal.scope.address(sent.name))
        found = found and (found[0], masked_contents(found[1]))
        path, existed = files.write(sent.file_path, exporting.export(sent.name, found, now))
        session = found[0] if found else None
        facts = {"filePath": display_path(path), "overwroteExistingFile": existed, "warnings": ()}
        done = receipt("export_session", sent.name, Change(session, session))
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
        done = self._receipt("import_session", name, change, journal)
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


def _append(thoughts: list[Thought], name: str, journal: Journal) -> Change:
    return journal.record(Step(thoughts, name, by_numbers=False, with_change=True)).change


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


def _record(thought: Thought, *, whole: bool) -> Result:
    record = exporting.record(thought)
    if not whole:
        record["snippet"] = clip(record.pop("thought"), SNIPPET_LENGTH)
    return record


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
