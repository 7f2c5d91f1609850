"""Put the chosen toolsets, their prompt and their resources into a catalog."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import msgspec

from thinkserver.protocol.catalog import Catalog, Handler, Prompt, Tool
from thinkserver.thinking.journal import Journal, News
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError
from thinkserver.toolsets import core, hook_tool, reference, session_resources
from thinkserver.toolsets.binding import Binder
from thinkserver.toolsets.options import FILE_TOOLS, TOOL_NAMES, Options
from thinkserver.toolsets.routing import Router

_RECORDING_TOOLS = ("sequentialthinking", "sequentialthinking_tools", "process_thought")


def install(catalog: Catalog, router: Router, options: Options) -> None:
    journal = router.own
    catalog.default_project, chosen = journal.scope.project.name, options.toolsets
    if not chosen:
        return
    binder, staged_tools = Binder(router, options), list[Tool]()
    if "stages" in chosen:  # this and planning are loaded only if they are on
        from thinkserver.toolsets import stages

        binder, staged_tools = stages.bind(router, options, catalog.log)
    tools = core.tools(binder) if "core" in chosen else []
    tools += reference.tools(binder) if "reference" in chosen else []
    if "planning" in chosen:
        from thinkserver.toolsets import planning

        tools += planning.tools(binder)
    withheld = () if options.serves_file_tools else FILE_TOOLS
    catalog.absent_tool_advice |= dict.fromkeys(withheld, "This server's file tools are off")
    for tool in tools + staged_tools:
        if tool.name not in withheld:
            catalog.tools.setdefault(tool.name, tool)
    if "core" in chosen:
        catalog.instructions = catalog.instructions or core.INSTRUCTIONS
        session_resources.install_graph(catalog)
        hook = hook_tool.tool(binder, catalog.log)
        catalog.unlisted_tools[hook.name] = hook
    for toolset, names in TOOL_NAMES.items():
        flag = f"--toolsets {','.join([*chosen, toolset])}"
        advice = f"It is in the {toolset} toolset: start the server with {flag}"
        catalog.absent_tool_advice = dict.fromkeys(names, advice) | catalog.absent_tool_advice
    catalog.add(_guidance(list(catalog.tools)))
    catalog.add(session_resources.resource(binder))

    def tell_subscribers(news: News) -> None:
        if catalog.changes.has_subscribers:
            # Whoever has no login counts as being in the server's project, wherever it records.
            project = news.scope.project.name if news.scope.logged_in else catalog.default_project
            catalog.resource_updated(session_resources.uri_of(news.name), project)
            if news.came_or_went:
                catalog.list_changed("resources", project)

    journal.listeners.append(tell_subscribers)
    _follow_shared_stores(catalog, router)


def _follow_shared_stores(catalog: Catalog, router: Router) -> None:
    starters: list[Callable[[], None]] = []

    def follow(shared: Journal) -> None:
        from thinkserver.toolsets.following import Follower

        starters.append(start := Follower(catalog, shared).start)
        if catalog.changes.projects_asking():
            start()

    def on_asking() -> None:
        with suppress(StoreError):  # a client may subscribe before its first call
            project = router.own.scope.project
            router.journal(router.route(project, None, Deadline(lock_wait=0), anew=False))
        for start in starters:
            start()

    catalog.changes.on_asking = on_asking
    router.on_open = follow
    if router.own.shared:
        follow(router.own)


class _Problem(msgspec.Struct):
    problem: Annotated[str | None, msgspec.Meta(description="The problem to think through")] = None


def _guidance(tool_names: list[str]) -> Prompt:
    """Tells a model how to use whichever thinking tools are on."""
    recording = " or ".join(name for name in _RECORDING_TOOLS if name in tool_names)
    lines = [
        f"Reach for {recording} when a problem takes several steps, and not otherwise.",
        "Keep every step brief. When new evidence changes the plan, revise the step or branch.",
        "When you recommend tools, send available_tools along with recommended_tools, so that"
        " the server can check the names."
        if "sequentialthinking_tools" in tool_names
        else "When you recommend tools, name only ones that are really available to you.",
        "The plan and the choice of tools are yours. The server only keeps track, so never say"
        " that it chose.",
    ]
    if "resume_thinking" in tool_names:
        lines.append("Get earlier reasoning back with resume_thinking or search_thoughts.")

    def render(arguments: _Problem, _: object) -> str:
        return "\n".join([*lines, f"Problem: {arguments.problem}"] if arguments.problem else lines)

    description = "How to use the thinking tools well, optionally on a given problem"
    return Prompt("sequential-thinking-guidance", description, Handler(render, _Problem))
