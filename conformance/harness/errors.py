"""The ways in which a check, or the whole run, ends early."""


class ViolationError(Exception):
    """The server did not do what was expected."""

    def __init__(self, expected: str, *, sent: str = "", received: str = "") -> None:
        super().__init__(expected)
        self.expected = expected
        self.sent = sent
        self.received = received


class NoReplyError(ViolationError):
    """The server hung, exited or flooded its output while a reply was due."""


class NotApplicableError(Exception):
    """There is nothing to judge; the message is the reason for the skip."""


class SetupError(Exception):
    """The run cannot take place, so it says nothing about conformance."""
