"""Projects: the names that sessions are kept under, and what ties them to a repository."""

from pathlib import Path

import msgspec


class Project(msgspec.Struct, frozen=True):
    name: str
    folder: Path | None = None
    """None for a project that is only a name, and so has no files and no commits."""
    machine: str | None = None
    """Whose folder it is, on a shared store. See `sharing`."""


class Checkout(msgspec.Struct, frozen=True):
    """The ties of one project to others. A linked work tree or submodule has its main one's."""

    project: str
    origin: str | None = None
    """Such as `github.com/org/repo`. A project that is only a name is its own origin."""
    main: str | None = None
    """The folder of the main checkout."""
    clone_id: str | None = None
    """The same after a move, and different for a new repository in the same place."""
    key: int | None = None
    """Its row in the store."""
    repository: int = 0
    """The key of the repository that the store has it in."""
    spellings: tuple[str, ...] = ()
    """Other forms of `origin`, under which sessions may have been stored."""
    is_known: bool = True
    """False where the folder is gone or git gave no answer. The stored answer then counts."""

    @property
    def clone(self) -> str:
        """The same for all its work trees."""
        return self.main or self.project

    @property
    def as_origin(self) -> str:
        """The `origin` of a clone that was made from this one, if this one has none."""
        machine = (self.main or "").partition(":")[0]  # `on` puts it before an origin only once
        return f"{self.main}#{(self.clone_id or '').removeprefix(f'{machine}:')}"

    @property
    def remote(self) -> str | None:
        """The origin, unless that is a folder."""
        return None if Path(self.origin or "").is_absolute() else self.origin

    def on(self, machine: str, project: str) -> "Checkout":
        """As a shared store has it, where a path or a clone_id must say whose it is."""
        ties = (self.origin, self.main, self.clone_id)
        origin, main, clone_id = (tie and f"{machine}:{tie}" for tie in ties)
        forms = tuple(f"{machine}:{it}" if Path(it).is_absolute() else it for it in self.spellings)
        origin = self.remote or origin
        return Checkout(project, origin, main, clone_id, spellings=forms, is_known=self.is_known)
