"""The ways in which a check, or the whole run, ends early."""


class ViolationError(Exception):
    """The server did not do what was expected."""

    def __init__(
        self,
        expected: str,
        *,
        sent: str = "",
        received: str = "",
        stderr: str = "",
        section: str = "",
    ) -> None:
        super().__init__(expected)
        self.expected = expected
        self.sent = sent
        self.received = received
        # The last lines of a server that exited.
        self.stderr = stderr
        # Where this rule stands, if not in the section that its check cites.
        self.section = section


class NoReplyError(ViolationError):
    """The server hung, exited or flooded its output while a reply was due."""


class TimedOutError(NoReplyError):
    """A tool, prompt or resource outlasted the wait. No rule limits how long one may take."""


class NotApplicableError(Exception):
    """There is nothing to judge; the message is the reason for the skip."""


class SetupError(Exception):
    """The run cannot take place, so it says nothing about conformance."""

    def __init__(self, message: str, *, stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr
