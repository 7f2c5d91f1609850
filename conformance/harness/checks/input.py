"""Work that needs the client's input: in further rounds, or by a legacy server's own requests."""

import json
from collections.abc import Iterator

from ..calls import Attempt, answered, attempt, retry_params
from ..clients import ACCEPTING, DECLINING, missing_capability
from ..errors import NotApplicableError, ViolationError
from ..input_shapes import input_request, url_elicitation
from ..protocol import (
    CAPABILITIES_KEY,
    ELICIT,
    LEGACY,
    MISSING_CAPABILITY,
    MODERN,
    URL_ELICITATION_REQUIRED,
    JsonObject,
    as_array,
    as_object,
    since,
)
from ..registry import Level, audit, probe
from ..session import Server, Session
from ..shapes import OBJECT, STRING, array, record
from ..transcript import Received, Sent, Transcript

_WORKFLOW = "basic/patterns/mrtr#basic-workflow"
# The first revision with modes of elicitation and with tools in sampling.
_REVISIONS = since("2025-11-25")


@probe("input.retry", Level.MUST, _WORKFLOW, revisions=_REVISIONS, capability="tools")
def retry(session: Session) -> None:
    """A `--call` that asks for input goes on once it has it, and holds up no other request."""
    for plain in answered(session):
        attempt(session, plain.call, ACCEPTING)
    for helped in _asking(session):
        helped.last.expect_served()
        if session.revision in MODERN:
            # So that input.undeclared sees a server that remembers what the last request declared.
            session.connection.work("tools/call", helped.call.params)


@probe("input.completes", Level.ADVICE, _WORKFLOW, revisions=_REVISIONS, capability="tools")
def completes(session: Session) -> None:
    """With the harness's made-up answers, such a call succeeds."""
    for helped in _asking(session):
        helped.last.expect(helped.last.completed, "a final result without isError")


@probe(
    "input.declined",
    Level.MUST,
    "client/elicitation#error-handling",
    revisions=MODERN,
    capability="tools",
)
def declined(session: Session) -> None:
    """A user's refusal of an elicitation causes no internal error."""
    refused = [
        refusal
        for refusal in _with_every_capability(session)
        for interim in refusal.rounds[:-1]
        if any(request.get("method") == ELICIT for request in interim.input_requests.values())
    ]
    if not refused:
        raise NotApplicableError("no --call asked the user anything")
    for refusal in refused:
        refusal.last.expect_served()
        refusal.last.expect_unbroken()


@probe(
    "input.other-modes",
    Level.ADVICE,
    "client/elicitation#capabilities",
    revisions=LEGACY[:1],
    capability="tools",
)
def other_modes(session: Session) -> None:
    """A `--call` is served for a client that declares every mode, and whose user declines."""
    for refusal in _with_every_capability(session):
        refusal.last.expect_served()
        refusal.last.expect_unbroken()


@probe(
    "input.missing-capability",
    Level.MUST,
    "basic/index#_meta",
    revisions=MODERN,
    capability="tools",
)
def refused_for_capability(session: Session) -> None:
    """The error for a call that needs a capability which the client lacks is -32021."""
    needy = [helped for helped in _asking(session) if helped.rounds[0].input_requests]
    if not needy:
        raise NotApplicableError("no --call needed a capability")
    for helped in needy:
        # A result, even with isError, may be the tool's way of doing without.
        if (plain := attempt(session, helped.call).last).error:
            plain.expect_error(MISSING_CAPABILITY)


@probe("input.altered-state", Level.ADVICE, _WORKFLOW, revisions=MODERN, capability="tools")
def altered_state(session: Session) -> None:
    """A retry whose `requestState` has been altered does not succeed."""
    stateful = [each for each in _asking(session) if each.rounds[0].result.get("requestState")]
    if not stateful:
        raise NotApplicableError("no --call returned requestState")
    connection = session.connect(ACCEPTING)
    for helped in stateful:
        params = retry_params(
            helped.call, connection.work("tools/call", helped.call.params), ACCEPTING
        )
        if params and isinstance(state := params.get("requestState"), str) and state:
            # Not the last character, of which base64 may ignore a part.
            cut = len(state) // 2
            altered = state[:cut] + ("B" if state[cut] in "Aa" else "A") + state[cut + 1 :]
            sent = connection.work("tools/call", params | {"requestState": altered})
            sent.expect(not sent.completed, "a refusal, or the request for input again")


def _asking(session: Session) -> list[Attempt]:
    attempts = [each for each in answered(session, ACCEPTING) if each.asked_for_input]
    if not attempts:
        raise NotApplicableError("no --call asked for input")
    return attempts


def _with_every_capability(session: Session) -> list[Attempt]:
    """Call again where more might be asked of a client that offers more."""
    calls = [
        each.call
        for each in answered(session, ACCEPTING)
        if each.asked_for_input or not each.last.completed
    ]
    refusals = [attempt(session, call, DECLINING) for call in calls]
    if not any(each.asked_for_input for each in refusals):
        raise NotApplicableError("no --call asked for input")
    return [each for each in refusals if each.asked_for_input]


@audit("input.undeclared", Level.MUST, _WORKFLOW, revisions=MODERN)
def undeclared(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """`inputRequests` asks only for what that very request declared."""
    for sent in transcript.successes():
        for request in sent.input_requests.values():
            if missing := missing_capability(request, as_object(sent.meta.get(CAPABILITIES_KEY))):
                yield sent.violation(f"no request that needs {missing}, which the client lacks")


@audit("input.shape", Level.MUST, "basic/index#schema", revisions=_REVISIONS)
def shape(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every request for a form, a URL, a sample or roots is well formed."""
    expected = input_request(transcript.revision)
    interims = [sent for sent in transcript.successes() if sent.needs_input]
    requests = [call for call in transcript.calls() if call.asks_for_input]
    demands = list(_demands_for_a_url(transcript))
    if not (interims or requests or demands):
        raise NotApplicableError("the server asked for no input")
    for sent in interims:
        fields = record({}, {"inputRequests": OBJECT, "requestState": STRING})
        yield from map(sent.violation, fields(sent.result, "result"))
        for key, request in sent.input_requests.items():
            yield from map(sent.violation, expected(request, f"inputRequests.{key}"))
        if _repeats_a_key(sent):
            yield sent.violation("each key of inputRequests only once", _WORKFLOW)
    for call in requests:
        yield from map(call.violation, expected(call.message, "request"))
    listing = record({"elicitations": array(url_elicitation(transcript.revision))})
    for response, data in demands:
        yield from map(response.violation, listing(data, "error.data"))


@audit(
    "input.completion-notice",
    Level.MUST,
    "client/elicitation#completion-notifications-for-url-mode-elicitation",
    revisions=LEGACY[:1],
)
def completion_notice(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """A notice that an elicitation is complete names one that this client was sent."""
    elicitations = [call.params for call in transcript.calls(ELICIT)]
    for _response, data in _demands_for_a_url(transcript):
        elicitations += map(as_object, as_array(data.get("elicitations")))
    known = [each["elicitationId"] for each in elicitations if "elicitationId" in each]
    for notice in transcript.calls("notifications/elicitation/complete"):
        if notice.params.get("elicitationId") not in known:
            yield notice.violation("the elicitationId of an earlier elicitation")


def _demands_for_a_url(transcript: Transcript) -> Iterator[tuple[Received, JsonObject]]:
    """Each error -32042, with its data. To a modern server the code itself is forbidden."""
    for response in transcript.responses():
        if transcript.revision in LEGACY and response.error.get("code") == URL_ELICITATION_REQUIRED:
            yield response, as_object(response.error.get("data"))


def _repeats_a_key(interim: Sent) -> bool:
    """A repeated key is lost in parsing, so the line is read again as pairs."""
    if not interim.input_requests:
        return False
    reply = json.loads(interim.replies[0].text, object_pairs_hook=list)
    return len(dict(dict(reply)["result"])["inputRequests"]) > len(interim.input_requests)
