"""The user's own words in a prompt, and the files that they attach."""

from thinkserver.thinking.text.patterns import deferred

_WRAPPERS = (
    "ide_|system-reminder|hook_context|local-command-|command-(?:name|message|args)"
    "|bash-(?:input|stdout|stderr)|environment_context|turn_aborted|system_notification"
)
"""How their names begin."""
# It ends at the last closing tag before the next opening one of its kind, as it may quote its own.
_WRAPPED = deferred(rf"(?ms)(?:^|(?<=>))[ \t]*<(({_WRAPPERS})[a-z_]*)>(?:(?!<\2).)*</\1>")
_PLAN_MODE = deferred(r"\A\[\[PLAN\]\]\s*(?:(?:.+\n)+\n?My request: )?")
"""Copilot's mark. After `/plan`, a paragraph of its own follows that."""
_CODEX_CONTEXT = deferred(r"(?s)\A# .*\n## My request for Codex:\s*")
"""What is open or selected in the editor."""
_SLASH = deferred(r"\A/[\w:-]+(?:\s+|\Z)")
_SLASH_AS_RECORDED = deferred(r"(?s)<command-message>.{0,500}?<command-args>(.*)</command-args>")
"""In a transcript. A command that the host carries out itself begins with another tag."""
_FROM_AN_AGENT = deferred(r"\s*<(task-notification|teammate-message|subagent_notification)[ >]")
_ATTACHED = deferred(r'(?<!\S)@(?:"([^"\n]+)"|((?:\\ |\S)+))')
_AFTER_A_PATH = deferred(r"(#L\d+(-\d+)?)?[.,;:!?)]{0,9}$")


def own_words(prompt: str) -> str:
    """Hosts put their own blocks beside them, and send some messages that nobody typed."""
    typed = found[1] if (found := _SLASH_AS_RECORDED.match(prompt)) else prompt
    words = _WRAPPED.sub("", typed).strip()
    for preamble in (_CODEX_CONTEXT, _PLAN_MODE, _SLASH):
        words = preamble.sub("", words)
    return "" if _FROM_AN_AGENT.match(words) else words


def attached(words: str) -> list[str]:
    """What may be paths: `@src/a.py`, `@a.py#L3-9`, `@"my notes.md"` or `@my\\ notes.md`."""
    return [
        quoted or _AFTER_A_PATH.sub("", bare).replace("\\ ", " ")
        for quoted, bare in _ATTACHED.findall(words)
    ]
