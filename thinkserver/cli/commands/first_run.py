"""Whether anything is being remembered here, and what could fill the memory at once."""

from contextlib import suppress

from thinkserver.cli.commands.finding import command_journal
from thinkserver.cli.console import say
from thinkserver.cli.settings import Settings
from thinkserver.hosts import claude_transcripts
from thinkserver.hosts.host import table
from thinkserver.hosts.known import HOSTS
from thinkserver.setup import at_url
from thinkserver.setup.hook_lists import all_handlers
from thinkserver.setup.survey import Survey
from thinkserver.thinking.model.errors import ThinkingError
from thinkserver.thinking.projects import checkout, commits
from thinkserver.thinking.sources import commit_reasons, records

_SAMPLED_COMMITS = 200
_TURN_ON = "thinkserver on"


def state(settings: Settings) -> str:
    sentence, command = state_and_remedy(settings)
    return f"{sentence} Run: {command}" if command else sentence


def state_and_remedy(settings: Settings) -> tuple[str, str | None]:
    """The remedy is a command, where nothing is being remembered and one would change that."""
    with suppress(ThinkingError), command_journal(settings) as journal:
        if journal.is_off:
            off = "Nothing is being remembered here, since thinkserver is off."
            if settings.options.off:
                return f"{off} {how_to_turn_on(settings)}", None
            return off, _TURN_ON
    if url := at_url.url_in(at_url.survey_of()):
        return f"Claude Code's thoughts and your notes are being remembered here, at {url}.", None
    surveys = [Survey(host) for host in HOSTS.values()]
    surveys = [it for it in surveys if it.host.name in (it.set_up_for() or [it.host.name])]
    capturing = [it.host.title for it in surveys if _captures(it)]
    if capturing and settings.options.turns_dir:
        return f"The reasons for changes are being remembered here, in {_all_of(capturing)}.", None
    if serving := [it.host.title for it in surveys if it.entry()]:
        return f"Only thoughts and notes are being remembered here, in {_all_of(serving)}.", None
    return "Nothing is being remembered here yet.", "thinkserver setup claude-code"


def how_to_turn_on(settings: Settings) -> str:
    return "Unset THINKSERVER_OFF" if settings.options.off else f"Run: {_TURN_ON}"


def offers(settings: Settings) -> dict[str, str]:
    """Each command that would add something, and what. It keeps nothing of what it looks at."""
    found, root = {}, settings.options.project.folder
    with suppress(ThinkingError), command_journal(settings) as journal:
        if root is None or settings.options.storage_dir is None or journal.is_off:
            return {}
        followed = journal.catch_up()
        recent = checkout.head(root).commit and commits.listed(root, ["HEAD"], _SAMPLED_COMMITS)
        if "commit" not in followed and any(map(commit_reasons.reasons, recent or ())):
            found["git"] = "the reasons in its commits"
        if "record" not in followed and (folders := records.find_folders(root)):
            found["adr"] = f"the decision records in {', '.join(folders[:3])}"
        has_captured = journal.sessions(origins=["conversation"], limit=1)
        if not has_captured and claude_transcripts.has_history(root):
            found["claude-code"] = "the reasons in its past conversations"
    return {f"thinkserver import --from {source}": what for source, what in found.items()}


def suggest(settings: Settings) -> list[str]:
    """Says the offers, and returns their commands."""
    if found := offers(settings):
        say("This repository already holds some of what an agent should know:")
    for command, what in found.items():
        say(f"  {command:<38} # {what}")
    return list(found)


def _captures(survey: Survey) -> bool:
    end = survey.host.events.get("end", "")
    at_end = ({"hooks": {end: table(it, "hooks").get(end)}} for _, it in survey.user_wide)
    ours = survey.handlers()
    return survey.has_plugin() or any(it in ours for each in at_end for it in all_handlers(each))


def _all_of(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
