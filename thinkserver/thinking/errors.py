"""What can go wrong, in words that a user or a model can act on."""


class ThinkingError(Exception):
    """The message names the cause, and never quotes a thought."""


class InvalidInputError(ThinkingError, ValueError):
    pass


class StoreError(ThinkingError):
    """The store could not be read or written. Nothing was changed."""
