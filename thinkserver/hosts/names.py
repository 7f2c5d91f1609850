"""What a host's settings call the server and its tools."""

ENTRY_NAME = "thinkserver"
TEAM_ENTRY_NAME = "thinkserver-team"
"""A server at a URL. Under the other name, user-wide hooks would send it the text of each edit."""
SET_UP_FOR = "setUpFor"
"""In a file of hooks that several hosts read: those of them that were set up."""
TOOLS = ("sequentialthinking", "resume_thinking", "search_thoughts")
HOOK_TOOL = "thinkserver_hook"
