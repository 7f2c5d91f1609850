"""The part of `setup --store` that gives one repository a store."""

from contextlib import closing

from msgspec.structs import replace

from thinkserver.app import choices_for, journal_for
from thinkserver.cli.arguments import UsageError
from thinkserver.cli.console import say
from thinkserver.cli.settings import Settings
from thinkserver.setup import shell
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.store_url import LOCAL
from thinkserver.thinking.projects import repository
from thinkserver.thinking.projects.locating import work_tree_around


class StoreChoice:
    """Making one changes nothing. It raises if the choice could not be kept."""

    def __init__(self, settings: Settings) -> None:
        given = settings.chosen["store"].value  # which has no password
        project = settings.options.project
        if given is None:
            raise UsageError(f"--store: give the URL itself, or {LOCAL}")
        if not settings.storage_dir.is_absolute():
            raise UsageError(f"--store cannot be remembered in {settings.storage_dir}")
        if given != LOCAL and project.folder:
            if not project.folder.is_dir():
                raise UsageError(f"--project: {project.name} is not a folder")
            if settings.options.asks_host_for_project and not work_tree_around(project.folder):
                raise UsageError(
                    "--store is for one repository. Run this in it, or name it with --project."
                )
        self._local = settings.local
        self._url = None if given == LOCAL else given
        with closing(choices_for(self._local)) as choices:
            self.is_new = self._url != choices.choice()

    def describe(self) -> str:
        verb = "will use" if self.is_new else "already uses"
        store = self._url or "the local store"
        return f"{self._local.project.name} {verb} {store}. Other repositories stay as they are."

    def save(self) -> None:
        with closing(choices_for(self._local)) as choices, choices.edit() as edit:
            repository.choose(edit.writer, edit.here, self._url)
        if not (url := self._url):
            return
        try:
            with closing(journal_for(replace(self._local, store=url))) as chosen:
                chosen.version()
        except StoreError as error:
            say(f"That store cannot be used yet. {error}")
        with closing(journal_for(self._local)) as journal:
            has_sessions = journal.latest() is not None
        if has_sessions:
            command = ["thinkserver", "copy", "--project", self._local.project.name, "--to", url]
            say(f"Its earlier sessions stay local. To share them, run: {shell.join(command)}")
