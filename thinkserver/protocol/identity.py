"""Who is calling."""

import msgspec


class Identity(msgspec.Struct, frozen=True):
    """A user, as the embedding application vouches for them.

    `project` decides which thoughts they reach; with None it is the server's own.
    A `read_only` user records nothing, and can call only the tools that are marked read-only.
    """

    user: str
    project: str | None = None
    read_only: bool = False

    def __post_init__(self) -> None:
        # An empty or mistyped name would quietly put different people together.
        if not (isinstance(self.user, str) and self.user):
            raise ValueError("An Identity's user must be a string that is not empty")
        if not (self.project is None or (isinstance(self.project, str) and self.project)):
            raise ValueError("An Identity's project must be None, or a string that is not empty")
