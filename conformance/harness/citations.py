"""Where a rule stands in each revision, since pages and headings move between them."""

from .protocol import LEGACY

# By a section's place in the newest revision: the last revision that had it elsewhere, and where.
_MOVED = {
    "basic/index#messages": (LEGACY[-1], "basic/messages"),
    "basic/index#requests": (LEGACY[-1], "basic/messages#requests"),
    "basic/index#responses": (LEGACY[-1], "basic/messages#responses"),
    "basic/index#notifications": (LEGACY[-1], "basic/messages#notifications"),
    "basic/versioning#compatibility-matrix": (LEGACY[0], "basic/lifecycle#initialization"),
    "basic/transports/index#custom-transports": (LEGACY[0], "basic/transports#custom-transports"),
    "basic/transports/index#messages": (LEGACY[0], "basic/transports"),
    "basic/transports/stdio": (LEGACY[0], "basic/transports#stdio"),
    "basic/transports/stdio#shutdown": (LEGACY[0], "basic/lifecycle#shutdown"),
    "basic/patterns/index": (LEGACY[0], "basic/lifecycle#operation"),
    "basic/patterns/progress": (LEGACY[0], "basic/utilities/progress"),
    "basic/patterns/cancellation#behavior-requirements": (
        LEGACY[0],
        "basic/utilities/cancellation#behavior-requirements",
    ),
    "basic/patterns/cancellation#timing-considerations": (
        LEGACY[0],
        "basic/utilities/cancellation#timing-considerations",
    ),
    "basic/patterns/mrtr#basic-workflow": (LEGACY[0], "server/tools#calling-tools"),
}


def cite(section: str, revision: str) -> str:
    """A path below https://modelcontextprotocol.io/specification/, or a part of JSON-RPC 2.0."""
    if section.startswith("JSON-RPC"):
        return section
    until, earlier_place = _MOVED.get(section, ("", section))
    return f"{revision}/{earlier_place if revision <= until else section}"
