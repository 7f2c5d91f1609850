"""The planning tools as plain calls."""

import json
import math
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from thinkserver.api.options import PathLike, options_for
from thinkserver.app import journal_for
from thinkserver.lenient import json_text
from thinkserver.lenient.shape import Shape
from thinkserver.thinking import DEFAULT_WINDOW
from thinkserver.toolsets import planning
from thinkserver.toolsets.options import GuardMode

_STEP = Shape(planning.PlanStep, verbatim=True)
_QUERY = Shape(planning.HistoryQuery, verbatim=True)
_CLEARING = Shape(planning.Clearing, verbatim=True)


class ThinkingStore:
    """Thoughts by session, in memory unless given a `storage_dir` or a `store` URL.

    Threads may share one. Methods raise ValueError for a bad argument, and `StoreError` if the
    store cannot be used.
    """

    def __init__(
        self,
        max_history_size: float | None = DEFAULT_WINDOW,
        *,
        storage_dir: PathLike | None = None,
        store: str | None = None,
        project: PathLike | None = None,
        guard: GuardMode = "redact",
    ) -> None:
        window = _whole_limit(max_history_size, DEFAULT_WINDOW)
        self._guard = guard
        options = options_for(storage_dir, store, project, toolsets=(), window=window, guard=guard)
        self._journal = journal_for(options)
        self._lock = threading.Lock()

    @property
    def max_history_size(self) -> int:
        return self._journal.window

    def add(
        self,
        *,
        thought: str,
        thought_number: int,
        total_thoughts: int,
        next_thought_needed: bool | None = None,
        session_id: str | None = None,
        is_revision: bool | None = None,
        revises_thought: int | None = None,
        branch_from_thought: int | None = None,
        branch_id: str | None = None,
        needs_more_thoughts: bool | None = None,
        available_tools: Sequence[str | Mapping[str, Any]] | None = None,
        recommended_tools: Sequence[Mapping[str, Any]] | None = None,
        remaining_steps: Sequence[str] | None = None,
    ) -> planning.StepResult:
        """Record a thought, unless the result has `invalid_recommendations`."""
        step = _STEP.read(_as_json(**{k: v for k, v in locals().items() if k != "self"}))
        with self._lock:
            return planning.add(step, self._journal, self._guard)

    def get_history(
        self, *, session_id: str | None = None, branch_id: str | None = None, limit: int = 50
    ) -> planning.History:
        """The newest `limit` thoughts, oldest first."""
        query = _QUERY.read(_as_json(session_id=session_id, branch_id=branch_id))
        query.limit = _whole_limit(limit, query.limit)
        with self._lock:
            return planning.history(query, self._journal)

    def clear(
        self, *, session_id: str | None = None, all_sessions: bool = False
    ) -> planning.Cleared:
        """On disk the thoughts go to the trash."""
        clearing = _CLEARING.read(_as_json(session_id=session_id, all_sessions=all_sessions))
        with self._lock:
            return planning.clear(clearing, self._journal)

    def close(self) -> None:
        """Release the store now, rather than when this is collected."""
        self._journal.close()


def _as_json(**arguments: object) -> object:
    """As a client would send them, so that the same repairs and limits apply."""
    return json_text.decode(json.dumps(arguments, default=msgspec.to_builtins).encode())


def _whole_limit(value: float | None, fallback: int) -> int:
    return max(1, math.floor(value)) if value is not None and math.isfinite(value) else fallback
