"""Every MUST that the two newest revisions lay on a stdio server, page by page, in paraphrase.

A rule that several pages state is listed once, and what binds only clients is left out.
"""

from dataclasses import dataclass

from .protocol import LEGACY, MODERN

COVERED_REVISIONS = (MODERN[0], LEGACY[0])


@dataclass(frozen=True)
class Requirement:
    revisions: tuple[str, ...]
    section: str
    text: str
    checks: list[str]
    # Why no check is possible or, where there are checks, what they cannot see.
    unchecked: str


REQUIREMENTS: list[Requirement] = []

_BOTH, _NEW, _OLD = COVERED_REVISIONS, COVERED_REVISIONS[:1], COVERED_REVISIONS[1:]
_INTERNAL = "It concerns what the server does inside, which no message shows."
_MEANING = "It takes a person to tell what a text means."
_ONE_USER = "Over stdio there is one user, and no authorization."
_POLICY = "The specification names no limit or policy to hold a server to."
_BROWSER = "It happens in a browser, outside the connection."
_HTTP = "It does not apply to stdio."


def _section(
    section: str, *rows: tuple[tuple[str, ...], str, str] | tuple[tuple[str, ...], str, str, str]
) -> None:
    """A row has the revisions, the rule, the ids of its checks, and perhaps what is unchecked."""
    for revisions, text, checks, *unchecked in rows:
        REQUIREMENTS.append(
            Requirement(revisions, section, text, checks.split(), "".join(unchecked))
        )


_section(
    "basic/index#messages",
    (_BOTH, "The base protocol is implemented.", "lifecycle.opens"),
    (
        _BOTH,
        "Messages have JSON-RPC 2.0's form; an error has an integer code and a message.",
        "jsonrpc.envelope",
    ),
    (_BOTH, "Each request gets exactly one response.", "jsonrpc.one-reply jsonrpc.any-id"),
    (
        _BOTH,
        "JSON-RPC's error codes keep their meanings.",
        "jsonrpc.unknown-method jsonrpc.invalid-params jsonrpc.error-codes",
    ),
)
_section(
    "basic/index#requests",
    (_OLD, "A request's id is a string or an integer.", "jsonrpc.envelope"),
    (_OLD, "No id is used for two requests in a session.", "jsonrpc.fresh-ids"),
)
_section(
    "basic/index#responses", (_BOTH, "A response repeats its request's id.", "jsonrpc.same-id")
)
_section(
    "basic/index#resulttype",
    (_NEW, "A result states a type that the client knows.", "results.result-type"),
)
_section(
    "basic/index#error-codes",
    (
        _NEW,
        "Retired codes, and reserved ones with no definition, are not used.",
        "jsonrpc.reserved-codes",
    ),
    (_NEW, "MCP's own codes are used only for what they mean.", "jsonrpc.defined-codes"),
    (
        _NEW,
        "No new code is taken from -32000 to -32019.",
        "",
        "A code does not show when it was chosen.",
    ),
)
_section(
    "basic/index#notifications",
    (_BOTH, "A notification gets no response.", "jsonrpc.notification-unanswered"),
    (_BOTH, "A notification has no id.", "jsonrpc.envelope"),
)
_section(
    "basic/index#statelessness",
    (
        _NEW,
        "Version and capabilities come from each request, not from earlier ones.",
        "lifecycle.stateless versions.unsupported input.undeclared",
    ),
    (
        _NEW,
        "State that outlives a request is found by an identifier that the client passes.",
        "",
        "Only a tool's author knows which of its results depend on state.",
    ),
)
_section(
    "basic/index#schema",
    (
        _BOTH,
        "Results and notifications have the fields that the schema requires.",
        "results.shape results.notifications results.json-schema",
    ),
)
_section(
    "basic/index#implementation-requirements",
    (
        _BOTH,
        "JSON Schema 2020-12 is supported, and an unknown dialect gets an error.",
        "",
        "No client sends a server a schema.",
    ),
)
_section(
    "basic/index#schema-validation",
    (_BOTH, "Each schema is valid in its dialect.", "tools.valid-schemas"),
)
_section(
    "basic/index#ref-resolution",
    (_NEW, "By default, no `$ref` is fetched from the network.", "", _INTERNAL),
)
_section(
    "basic/index#_meta",
    (_BOTH, "Keys of `_meta` have a well-formed prefix and name.", "results.meta-keys"),
    (_BOTH, "Nothing is assumed about the values of reserved keys.", "", _INTERNAL),
    (_NEW, "A request without a required `_meta` field gets -32602.", "lifecycle.required-meta"),
    (
        _NEW,
        "A request that needs an undeclared capability gets -32021, which names it.",
        "input.missing-capability jsonrpc.defined-codes",
    ),
    (_NEW, "Trace context and baggage have W3C's formats.", "results.trace-context"),
)
_section(
    "basic/lifecycle#initialization",
    (
        _OLD,
        "`initialize` is answered with capabilities and the server's identity.",
        "lifecycle.initialize results.shape",
    ),
)
_section(
    "basic/lifecycle#version-negotiation",
    (_OLD, "A supported version is agreed to.", "versions.agreed"),
    (_OLD, "Any other is answered with one that is supported.", "versions.not-echoed"),
)
_section(
    "basic/lifecycle#operation",
    (_OLD, "The agreed version is kept to.", "results.shape results.json-schema"),
    (
        _OLD,
        "Only negotiated capabilities are used.",
        "lifecycle.server-requests lifecycle.declared-notifications",
    ),
)
_section(
    "basic/versioning#protocol-version-negotiation",
    (_NEW, "An unsupported version gets -32022, with the supported ones.", "versions.unsupported"),
)
_section(
    "basic/versioning#extension-negotiation",
    (_NEW, "An extension's id is a `_meta` key with a prefix.", "results.extension-ids"),
    (
        _NEW,
        "A client without an extension gets the core protocol or an error.",
        "results.result-type results.shape",
    ),
)
_section(
    "basic/transports/index#messages",
    (_BOTH, "Messages are UTF-8.", "stdio.pure-stdout stdio.split-message"),
)
_section(
    "basic/transports/stdio",
    (
        _BOTH,
        "Each message is one line.",
        "stdio.pure-stdout stdio.split-message stdio.joined-messages",
    ),
    (_BOTH, "Stdout carries messages alone.", "stdio.pure-stdout"),
    (_NEW, "The server sends no request.", "lifecycle.server-requests"),
)
_section(
    "basic/transports/stdio#cancellation",
    (_NEW, "Nothing more is sent for a cancelled request.", "cancellation.silence"),
)
_section("basic/transports/streamable-http", (_NEW, "All the rules of Streamable HTTP.", "", _HTTP))
_section("basic/transports#streamable-http", (_OLD, "All the rules of Streamable HTTP.", "", _HTTP))
_section("basic/authorization", (_BOTH, "All the rules of authorization.", "", _HTTP))
_section("basic/utilities/ping", (_OLD, "`ping` gets an empty result at once.", "lifecycle.ping"))
_section(
    "basic/patterns/cancellation#behavior-requirements",
    (_NEW, "The server cancels nothing but subscriptions.", "cancellation.stray"),
    (
        _NEW,
        "A subscription that the server ends is cancelled.",
        "",
        "No client can cause that, and the page on subscriptions ends one with a result alone.",
    ),
    (_OLD, "The server cancels only requests that it has made.", "cancellation.stray"),
)
_section(
    "basic/patterns/cancellation#timing-considerations",
    (
        _BOTH,
        "A cancellation does no harm, early or late.",
        "cancellation.running jsonrpc.unknown-notification",
    ),
)
_section(
    "basic/patterns/mrtr#supported-requests",
    (_NEW, "Only a tool, a prompt or a resource asks for input.", "results.result-type"),
)
_section(
    "basic/patterns/mrtr#basic-workflow",
    (_NEW, "An interim result has requests for input, or state.", "results.result-type"),
    (
        _NEW,
        "Requests for input have distinct keys, and are of the three known kinds.",
        "input.shape",
    ),
    (_NEW, "The client is asked only for what it has declared.", "input.undeclared"),
    (_NEW, "The server serves a retry, and does not count on one.", "input.retry"),
    (
        _NEW,
        "State that affects access or logic is refused once it has been altered.",
        "input.altered-state",
        "What the state affects cannot be seen, so the check is advice.",
    ),
    (
        _NEW,
        "State that is meant for one use is used once.",
        "",
        "Nothing marks state as meant for one use.",
    ),
)
_section(
    "basic/patterns/progress",
    (_BOTH, "Progress rises with each notification.", "utilities.progress"),
    (
        _BOTH,
        "Progress names the token of running work, and stops when that ends.",
        "utilities.progress",
    ),
)
_section(
    "basic/patterns/subscriptions#opening-a-stream",
    (
        _NEW,
        "Only the kinds of notification that were asked for are sent.",
        "utilities.subscribed-only",
    ),
)
_section(
    "basic/patterns/subscriptions#acknowledgment",
    (_NEW, "A subscription's first message is its acknowledgment.", "utilities.subscription"),
    (_NEW, "Each notification of a subscription carries its id.", "utilities.subscribed-only"),
)
_section(
    "basic/utilities/tasks#tool-level-negotiation",
    (_OLD, "A tool that requires a task refuses a plain call with -32601.", "tasks.required"),
)
_section(
    "basic/utilities/tasks#task-support-and-handling",
    (
        _OLD,
        "Where tasks are not declared, a request's `task` field is ignored.",
        "tasks.undeclared",
        "Only a client that breaks a MUST can see this broken, so the check is a SHOULD.",
    ),
)
_section(
    "basic/utilities/tasks#task-id-requirements",
    (_OLD, "Each task has a string id of its own.", "tasks.create results.shape"),
)
_section(
    "basic/utilities/tasks#task-status-lifecycle",
    (_OLD, "A task starts as `working`.", "tasks.create"),
    (_OLD, "A task that has ended keeps its status.", "tasks.final-status"),
)
_section(
    "basic/utilities/tasks#ttl-and-resource-management",
    (
        _OLD,
        "A task states its lifetime, and when it was created and last updated.",
        "results.shape",
    ),
)
_section(
    "basic/utilities/tasks#result-retrieval",
    (_OLD, "An accepted request is answered with its task.", "tasks.create"),
    (_OLD, "`tasks/result` waits for the task to end.", "tasks.result"),
    (
        _OLD,
        "It then gives what the request itself would have given.",
        "tasks.result results.shape",
        "Two runs of a tool may differ, so only the form is judged.",
    ),
)
_section(
    "basic/utilities/tasks#associating-task-related-messages",
    (_OLD, "A task's requests for input, and its result, name it in `_meta`.", "tasks.related"),
    (_OLD, "The `taskId` parameter outranks a task named in `_meta`.", "tasks.related"),
)
_section(
    "basic/utilities/tasks#task-listing",
    (_OLD, "The pages of `tasks/list` hold every task that can be got.", "tasks.listed"),
)
_section(
    "basic/utilities/tasks#task-cancellation",
    (
        _OLD,
        "A task is `cancelled` by the time that `tasks/cancel` succeeds, and stays so.",
        "tasks.cancel tasks.final-status",
    ),
    (_OLD, "Cancelling a task that has ended gets -32602.", "tasks.cancel"),
)
_section(
    "basic/utilities/tasks#protocol-errors",
    (_OLD, "An unknown task or cursor gets -32602.", "tasks.unknown"),
    (_OLD, "An internal error gets -32603.", "", "No client can cause one at will."),
)
_section(
    "basic/utilities/tasks#task-isolation-and-access-control",
    (_OLD, "Tasks are kept from other authorization contexts.", "", _ONE_USER),
    (
        _OLD,
        "Failing that, their ids cannot be guessed.",
        "",
        "A few ids do not show how they were made.",
    ),
)
_section(
    "client/elicitation#capabilities",
    (_NEW, "Only a mode that the client has declared is used.", "input.undeclared"),
    (_OLD, "Only a mode that the client has declared is used.", "lifecycle.server-requests"),
)
_section(
    "client/elicitation#elicitation-requests",
    (
        _BOTH,
        "An elicitation has a message, and a flat schema or a valid URL as its mode requires.",
        "input.shape",
    ),
)
_section(
    "client/elicitation#completion-notifications-for-url-mode-elicitation",
    (
        _OLD,
        "A notice of completion names an elicitation that this client was sent.",
        "input.completion-notice",
    ),
)
_section(
    "client/elicitation#url-elicitation-required-error",
    (_OLD, "Error -32042 lists elicitations in URL mode, each with an id.", "input.shape"),
    (_OLD, "That error is used when, and only when, such an elicitation is needed.", "", _INTERNAL),
)
_section(
    "client/elicitation#statefulness",
    (
        _BOTH,
        "Elicitations and their state are bound to a verified user, and guarded.",
        "",
        _ONE_USER,
    ),
)
_section(
    "client/elicitation#url-mode-elicitation-for-oauth-flows",
    (_BOTH, "URL mode does not stand in for MCP's authorization.", "", _ONE_USER),
    (_BOTH, "A third party's credentials and the client's are kept apart.", "", _INTERNAL),
)
_section(
    "client/elicitation#error-handling", (_NEW, "A user's refusal is handled.", "input.declined")
)
_section(
    "client/elicitation#safe-url-handling",
    (_BOTH, "A URL holds nothing sensitive, and grants no access by itself.", "", _MEANING),
)
_section(
    "client/elicitation#form-mode-security",
    (_BOTH, "Secrets are asked for by URL, never in a form.", "", _MEANING),
)
_section(
    "client/elicitation#phishing",
    (_BOTH, "Whoever opens the URL is verified to be the user who was asked.", "", _BROWSER),
)
_section(
    "client/sampling#tools-in-sampling",
    (
        _NEW,
        "Tools are offered only to a client that declares `sampling.tools`.",
        "input.undeclared",
    ),
    (
        _OLD,
        "Tools are offered only to a client that declares `sampling.tools`.",
        "lifecycle.server-requests",
    ),
)
_section(
    "client/sampling#message-content-constraints",
    (_BOTH, "Each message has a role and content.", "input.shape"),
    (
        _BOTH,
        "A use of tools is followed by a message of their results and nothing else.",
        "input.shape",
    ),
)
_section(
    "client/sampling#security-considerations",
    (_BOTH, "Sensitive data is handled with care.", "", _POLICY),
)
_section("server/discover", (_NEW, "`server/discover` is implemented.", "lifecycle.discover"))
_section(
    "server/tools#capabilities",
    (_BOTH, "A server with tools declares them.", "lifecycle.declares"),
    (_BOTH, "One that declares them serves them.", "tools.list tools.call input.retry"),
    (_NEW, "The list does not depend on the connection or its history.", "lists.same-everywhere"),
)
_section(
    "server/tools#tool",
    (
        _BOTH,
        "An input schema is a valid schema for an object.",
        "results.shape tools.valid-schemas",
    ),
)
_section(
    "server/tools#x-mcp-header",
    (
        _NEW,
        "A header's name is an HTTP token, and unique in its tool whatever the case.",
        "tools.headers",
    ),
    (
        _NEW,
        "It marks a string, an integer or a boolean that `properties` alone lead to.",
        "tools.headers",
    ),
    (
        _NEW,
        "An integer in a header is one that a double holds exactly.",
        "",
        "The client chooses the value.",
    ),
)
_section(
    "server/tools#output-schema",
    (
        _BOTH,
        "A tool with an output schema gives structured content that fits it.",
        "tools.structured-content",
    ),
)
_section(
    "server/tools#security-considerations",
    (
        _BOTH,
        "All input to a tool is validated.",
        "tools.validates-arguments tools.unknown-refused",
        "A server may repair or drop a bad argument, so one refusal for each `--call` passes.",
    ),
    (_BOTH, "Access is controlled, calls are rate limited and output is sanitized.", "", _POLICY),
)
_section(
    "server/prompts#capabilities",
    (_BOTH, "A server with prompts declares them.", "lifecycle.declares"),
    (_BOTH, "One that declares them serves them.", "prompts.list prompts.get"),
    (_NEW, "The list does not depend on the connection or its history.", "lists.same-everywhere"),
)
_section(
    "server/prompts#promptmessage",
    (_BOTH, "Images and audio are base64, with a MIME type.", "results.shape prompts.mime-types"),
    (
        _BOTH,
        "An embedded resource has a URI, a MIME type, and text or a blob.",
        "results.shape prompts.mime-types resources.uris",
    ),
)
_section(
    "server/prompts#security",
    (_BOTH, "A prompt's input and output are vetted against injection.", "", _MEANING),
)
_section(
    "server/resources#capabilities",
    (_BOTH, "A server with resources declares them.", "lifecycle.declares"),
    (_BOTH, "One that declares them serves them.", "resources.list resources.read"),
    (_NEW, "The list does not depend on the connection or its history.", "lists.same-everywhere"),
)
_section("server/resources#custom-uri-schemes", (_BOTH, "URIs follow RFC 3986.", "resources.uris"))
_section(
    "server/resources#error-handling",
    (_NEW, "An unknown resource gets -32602, never empty contents.", "resources.unknown"),
)
_section(
    "server/resources#security-considerations",
    (_BOTH, "URIs from the client are validated.", "resources.invalid-uri"),
    (_BOTH, "Binary data is base64.", "results.shape"),
    (
        _NEW,
        "A `file://` path cannot lead out of what is served.",
        "",
        "Only the server's author knows which files it is meant to serve.",
    ),
)
_section(
    "server/utilities/caching#cacheable-results",
    (_NEW, "A cacheable result has a scope, and a lifetime of 0 or more.", "results.cache-hints"),
)
_section(
    "server/utilities/caching#interaction-with-pagination",
    (_NEW, "All pages of a list have one scope.", "lists.cache-scope"),
)
_section(
    "server/utilities/caching#security-considerations",
    (_NEW, "Access control does not rest on the scope.", "", _ONE_USER),
)
_section(
    "server/utilities/completion#capabilities",
    (_BOTH, "A server with completions declares them.", "utilities.completion-declared"),
)
_section(
    "server/utilities/completion#completion-results",
    (_BOTH, "A completion has at most 100 values.", "utilities.completion"),
)
_section(
    "server/utilities/completion#security",
    (_BOTH, "A request for completion is validated.", "utilities.completion-input"),
    (_BOTH, "Completions are rate limited, and disclose nothing sensitive.", "", _POLICY),
)
_section(
    "server/utilities/logging#capabilities",
    (_BOTH, "A server that logs declares it.", "utilities.logging-declared"),
)
_section(
    "server/utilities/logging#per-request-log-level",
    (_NEW, "Log messages come only during a request that set a level.", "utilities.unasked-logs"),
    (_NEW, "None is sent on a subscription.", "utilities.subscribed-only"),
)
_section(
    "server/utilities/logging#security",
    (_BOTH, "Logs hold no secrets, personal data or details that help an attacker.", "", _MEANING),
)
