"""Put the chosen toolsets, their prompt and their resources into a catalog."""

from importlib import import_module

from thinkserver.protocol.catalog import Catalog
from thinkserver.thinking.thought import Thought
from thinkserver.toolsets import guidance, session_resources
from thinkserver.toolsets.options import TOOL_NAMES
from thinkserver.toolsets.workspace import Workspace


def install(workspace: Workspace, catalog: Catalog) -> None:
    chosen = workspace.options.toolsets
    if not chosen:
        return
    for toolset in chosen:
        # Imported by name, so that a toolset that is off costs nothing at start.
        module = import_module(f"{__package__}.{toolset}")
        catalog.instructions = catalog.instructions or getattr(module, "INSTRUCTIONS", None)
        for tool in module.tools(workspace):
            catalog.tools.setdefault(tool.name, tool)
    for toolset, names in TOOL_NAMES.items():
        flag = f"--toolsets {','.join([*chosen, toolset])}"
        for name in names:
            advice = f"It is in the {toolset} toolset: start the server with {flag}"
            catalog.absent_tool_advice.setdefault(name, advice)
    catalog.add(guidance.prompt(list(catalog.tools)))
    catalog.add(session_resources.resource(workspace))

    def tell_subscribers(session: str, _: Thought | None) -> None:
        if catalog.has_listeners:
            catalog.resource_updated(session_resources.uri_of(session))

    workspace.journal.listeners.append(tell_subscribers)
