"""What a host's settings call the server and its tools."""

ENTRY_NAME = "thinkserver"
TOOLS = ("sequentialthinking", "resume_thinking", "search_thoughts")
HOOK_TOOL = "thinkserver_hook"
