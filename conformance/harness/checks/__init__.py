"""The checks, one module a topic. Importing a module registers what it holds.

A level follows the text that the check cites:

- MUST: it says MUST, the schema requires it, or JSON-RPC defines the error code for that case.
- SHOULD: it says SHOULD, or describes the behaviour without a keyword.
  An internal error in a tool, prompt or resource that the server offers also counts here.
- advice: it is silent, but hosts depend on the behaviour.

A section is its place in the newest revision that has it; `citations` knows where it was before.
"""

from ..registry import REGISTRY
from . import (
    cancellation,
    input,
    jsonrpc,
    lifecycle,
    lists,
    portability,
    prompts,
    resources,
    results,
    stdio,
    tasks,
    tools,
    utilities,
    versions,
)

# In the order of the report and of the run. Those that need further processes come last.
_TOPICS = (
    *(lifecycle, versions, jsonrpc, stdio, results, tools, prompts, resources, utilities),
    *(portability, cancellation, input, tasks, lists),
)
_ORDER = [module.__name__.rpartition(".")[2] for module in _TOPICS]

CHECKS = sorted(REGISTRY.values(), key=lambda check: _ORDER.index(check.topic))
