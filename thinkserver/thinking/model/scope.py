"""Who is asking, and about which project. It is chosen for each request."""

import msgspec

from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.session import DEFAULT_SESSION, Address, Session
from thinkserver.thinking.model.store import ConversationKey


class Scope(msgspec.Struct, frozen=True):
    project: Project
    user: str | None = None
    """The author of what is recorded. None where the store has one user, its owner."""
    conversation: str | None = None
    """The host's id for it."""
    logged_in: bool = False
    """The user is one of a server's many, and gets another's session only by asking for it."""
    read_only: bool = False

    @property
    def conversation_key(self) -> ConversationKey | None:
        return ConversationKey(self.user or "", self.conversation) if self.conversation else None

    def stored_name(self, name: str) -> str:
        """Each user has a `default` of their own."""
        return f"{name}@{self.user}" if self.user and name == DEFAULT_SESSION else name

    def address(self, name: str) -> Address:
        return Address(self.project.name, self.stored_name(name))

    def spoken_name(self, stored: str) -> str:
        return DEFAULT_SESSION if stored == self.stored_name(DEFAULT_SESSION) else stored

    def may_remove(self, session: Session) -> bool:
        return self.user is None or session.about.author == self.user
