"""`stages`: the eight tools of pi-sequential-thinking."""

from collections.abc import Callable
from typing import TypeVar

from thinkserver.log import Log
from thinkserver.protocol.catalog import Hints, Tool
from thinkserver.protocol.context import Caller
from thinkserver.thinking.journal import Journal
from thinkserver.toolsets.binding import CLEARS, READS, RECORDS, Binder, pretty_json
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.routing import Router
from thinkserver.toolsets.stages import arguments
from thinkserver.toolsets.stages.operations import Operations
from thinkserver.toolsets.stages.pi_files import PiFiles

Arguments = TypeVar("Arguments", bound=arguments.OutputLimits)

_DESCRIPTIONS = {
    "process_thought": "Record one thought under the stage of reasoning that it belongs to."
    " Returns your progress and the earlier thoughts that share its stage or tags.",
    "get_thinking_history": "Read a session's thoughts from the oldest on, a page at a time.",
    "get_thinking_status": "List the sessions with their sizes and fingerprints, and the storage"
    " settings in force. Shows no thought's content.",
    "generate_summary": "Count a session's thoughts by stage and tag, and say how complete it is.",
    "clear_history": "Empty a session. On disk it goes to a trash that the user can restore from.",
    "export_session": "Write a session to a JSON file. It replaces an earlier export, but no other"
    " file.",
    "import_session": "Replace a session with the thoughts in a JSON file of up to 10 MiB. The"
    " target is session_id, else the file's own session, else the default one.",
    "sequential_think": "Append a scaffold to a session: fixed questions about your topic, staged"
    " from Problem Definition to Conclusion. It does no thinking; answer them with"
    " process_thought.",
}


def bind(router: Router, options: Options, log: Log) -> tuple[Binder, list[Tool]]:
    """With this set on, every set's calls go through its binder."""
    pi_files = PiFiles(log)
    binder = Binder(router, options, pi_files.read_in)
    operations = Operations(options, pi_files)

    def tool(
        name: str,
        operation: Callable[[Arguments, Journal, Caller], object],
        takes: type[Arguments],
        hints: Hints,
    ) -> Tool:
        def run(sent: Arguments, journal: Journal, caller: Caller) -> str:
            max_bytes = min(options.max_bytes, sent.pi_max_bytes or options.max_bytes)
            max_lines = min(options.max_lines, sent.pi_max_lines or options.max_lines)
            return _truncated(pretty_json(operation(sent, journal, caller)), max_bytes, max_lines)

        # An import names its session in the file, and the status is about none.
        has_default = name not in ("import_session", "get_thinking_status")
        handler = binder.handler(run, takes, has_default_session=has_default)
        return Tool(name, _DESCRIPTIONS[name], handler, hints)

    return binder, [
        tool("process_thought", operations.process, arguments.StagedStep, RECORDS),
        tool("get_thinking_history", operations.history, arguments.HistoryPage, READS),
        tool("get_thinking_status", operations.status, arguments.OutputLimits, READS),
        tool("generate_summary", operations.summary, arguments.InSession, READS),
        tool("clear_history", operations.clear, arguments.InSession, CLEARS),
        tool("export_session", operations.export, arguments.SessionFile, CLEARS),
        tool("import_session", operations.import_, arguments.SessionFile, CLEARS),
        tool("sequential_think", operations.scaffold, arguments.Topic, RECORDS),
    ]


def _truncated(text: str, max_bytes: int, max_lines: int) -> str:
    """The leading whole lines that fit, then a line that says how to get the rest."""
    data = text.encode()
    total_lines = data.count(b"\n") + 1
    if len(data) <= max_bytes and total_lines <= max_lines:
        return text
    kept = data[: max_bytes + 1].split(b"\n")[:-1][:max_lines]
    notice = (
        f"[Output truncated: {len(kept)} of {total_lines} lines shown; all is {len(data)} bytes."
        " For the rest, page the history with limit and offset, use export_session, or raise"
        " piMaxBytes and piMaxLines (up to --seq-think-max-bytes and --seq-think-max-lines).]"
    )
    return b"\n".join([*kept, notice.encode()]).decode()
