"""The checks, one module a topic. Importing a module registers what it holds.

A level follows the text that the check cites:

- MUST: it says MUST, the schema requires it, or JSON-RPC defines the error code for that case.
- SHOULD: it says SHOULD, or describes the behaviour without a keyword.
- advice: it is silent, but hosts depend on the behaviour.

A section is a path below https://modelcontextprotocol.io/specification/, or a part of JSON-RPC 2.0.
"""

import importlib

from conformance.harness.registry import REGISTRY

TOPICS = (
    "lifecycle",
    "versions",
    "jsonrpc",
    "stdio",
    "results",
    "tools",
    "prompts",
    "resources",
    "utilities",
    "portability",
)

for _topic in TOPICS:
    importlib.import_module(f"{__name__}.{_topic}")

CHECKS = sorted(REGISTRY.values(), key=lambda check: TOPICS.index(check.topic))
