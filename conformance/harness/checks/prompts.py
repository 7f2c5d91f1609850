"""Listing and getting prompts."""

from conformance.harness.errors import NotApplicableError
from conformance.harness.protocol import (
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    JsonObject,
    as_array,
    as_object,
)
from conformance.harness.registry import Level, probe
from conformance.harness.session import MOST_SAMPLES, Session

_PAGE = "2026-07-28/server/prompts"


@probe("prompts.list", Level.MUST, f"{_PAGE}#capabilities", capability="prompts")
def list_prompts(session: Session) -> None:
    """`prompts/list` gets a result on every page."""
    session.pages("prompts/list")[-1].expect_result()


@probe("prompts.get", Level.MUST, f"{_PAGE}#getting-a-prompt", capability="prompts")
def get(session: Session) -> None:
    """`prompts/get` is answered for the prompts that are listed."""
    for _, prompt in session.entries("prompts/list")[:MOST_SAMPLES]:
        # "1" reads as text or as a number. The server may still refuse it, and that is no fault.
        arguments = dict.fromkeys(_required_arguments(prompt), "1")
        sent = session.request("prompts/get", {"name": prompt.get("name"), "arguments": arguments})
        sent.expect(sent.error.get("code") != METHOD_NOT_FOUND, "prompts/get to be implemented")


@probe("prompts.unknown", Level.SHOULD, f"{_PAGE}#error-handling", capability="prompts")
def unknown(session: Session) -> None:
    """An unknown prompt gets -32602."""
    sent = session.request("prompts/get", {"name": "conformance_no_such_prompt"})
    sent.expect_error(INVALID_PARAMS)


@probe("prompts.missing-argument", Level.SHOULD, f"{_PAGE}#error-handling", capability="prompts")
def missing_argument(session: Session) -> None:
    """A prompt without its required arguments gets -32602."""
    for _, prompt in session.entries("prompts/list"):
        if _required_arguments(prompt):
            sent = session.request("prompts/get", {"name": prompt.get("name"), "arguments": {}})
            sent.expect_error(INVALID_PARAMS)
            return
    raise NotApplicableError("no prompt has a required argument")


def _required_arguments(prompt: JsonObject) -> list[str]:
    arguments = map(as_object, as_array(prompt.get("arguments")))
    return [str(argument.get("name")) for argument in arguments if argument.get("required")]
