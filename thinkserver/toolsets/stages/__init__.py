"""`stages`: the eight tools of pi-sequential-thinking."""

from collections.abc import Callable
from typing import TypeVar

from thinkserver.log import Log
from thinkserver.protocol.caller import Caller
from thinkserver.protocol.catalog import Hints, Tool
from thinkserver.thinking.journal import Journal
from thinkserver.toolsets.binding import CLEARS, READS, RECORDS, Binder, pretty_json
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.routing import Router
from thinkserver.toolsets.stages import arguments
from thinkserver.toolsets.stages.operations import Operations
from thinkserver.toolsets.stages.pi_files import PiFiles
from thinkserver.toolsets.stages.truncation import truncate

Arguments = TypeVar("Arguments", bound=arguments.OutputLimits)


def bind(router: Router, options: Options, log: Log) -> tuple[Binder, list[Tool]]:
    """With this set on, every set's calls go through its binder."""
    pi_files = PiFiles(log)
    binder = Binder(router, options, pi_files.read_in)
    return binder, _tools(binder, Operations(options, pi_files))


def _tools(binder: Binder, operations: Operations) -> list[Tool]:
    options = binder.options

    def tool(
        name: str,
        operation: Callable[[Arguments, Journal, Caller], object],
        takes: type[Arguments],
        hints: Hints,
        description: str,
    ) -> Tool:
        def run(sent: Arguments, journal: Journal, caller: Caller) -> str:
            max_bytes = min(options.max_bytes, sent.pi_max_bytes or options.max_bytes)
            max_lines = min(options.max_lines, sent.pi_max_lines or options.max_lines)
            return truncate(pretty_json(operation(sent, journal, caller)), max_bytes, max_lines)

        # An import names its session in the file, and the status is about none.
        has_default = name not in ("import_session", "get_thinking_status")
        handler = binder.handler(run, takes, has_default_session=has_default)
        return Tool(name, description, handler, hints)

    return [
        tool(
            "process_thought",
            operations.process,
            arguments.StagedStep,
            RECORDS,
            "Record one thought under the stage of reasoning that it belongs to. Returns your"
            " progress and the earlier thoughts that share its stage or tags.",
        ),
        tool(
            "get_thinking_history",
            operations.history,
            arguments.HistoryPage,
            READS,
            "Read a session's thoughts from the oldest on, a page at a time.",
        ),
        tool(
            "get_thinking_status",
            operations.status,
            arguments.OutputLimits,
            READS,
            "List the sessions with their sizes and fingerprints, and the storage settings in"
            " force. Shows no thought's content.",
        ),
        tool(
            "generate_summary",
            operations.summary,
            arguments.InSession,
            READS,
            "Count a session's thoughts by stage and tag, and say how complete it is.",
        ),
        tool(
            "clear_history",
            operations.clear,
            arguments.InSession,
            CLEARS,
            "Empty a session. On disk it goes to a trash that the user can restore from.",
        ),
        tool(
            "export_session",
            operations.export,
            arguments.SessionFile,
            CLEARS,
            "Write a session to a JSON file. It replaces an earlier export, but no other file.",
        ),
        tool(
            "import_session",
            operations.import_,
            arguments.SessionFile,
            CLEARS,
            "Replace a session with the thoughts in a JSON file of up to 10 MiB. The target is"
            " session_id, else the file's own session, else the default one.",
        ),
        tool(
            "sequential_think",
            operations.scaffold,
            arguments.Topic,
            RECORDS,
            "Append a scaffold to a session: fixed questions about your topic, staged from Problem"
            " Definition to Conclusion. It does no thinking; answer them with process_thought.",
        ),
    ]
