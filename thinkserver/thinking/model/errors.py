"""What can go wrong, in words that a user or a model can act on."""


class ThinkingError(Exception):
    """The message names the cause, and never quotes a thought."""


class InvalidInputError(ThinkingError, ValueError):
    pass


class StoreError(ThinkingError):
    """The store could not be read or written. Nothing was changed."""

    remedy = ""
    """What its owner can do about it, also while servers run."""

    def advising(self, remedy: str) -> "StoreError":
        self.remedy = remedy
        return self


def not_recorded(error: StoreError) -> StoreError:
    """For a failure on the way to recording a thought, in a read before the write too."""
    return StoreError(f"The thought was not recorded: {error}")


class UnusableStoreError(StoreError):
    """Waiting will not help: the store is damaged, foreign, too new or not ours to write."""


class DamagedIndexError(StoreError):
    """The word index failed and was thrown away. Asking again builds a new one."""
