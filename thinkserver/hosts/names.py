"""What the hosts are called, and what their settings call the server and its tools."""

HOSTS = ("claude-desktop", "claude-code", "vscode", "cursor", "codex", "copilot", "gemini", "pi")
ENTRY_NAME = "thinkserver"
TOOLS = ("sequentialthinking", "resume_thinking", "search_thoughts")
HOOK_TOOL = "thinkserver_hook"
