import pytest

from tests.support import CAPABILITIES_KEY, MODERN, VERSION_KEY, hello, message, meta, step

LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
NOTIFICATION = {"jsonrpc": "2.0", "method": "notifications/initialized"}


def test_a_modern_request_needs_no_handshake(start):
    host = start(version=MODERN)
    for method, key in LISTS.items():
        result = host.result(method)
        assert isinstance(result[key], list)
        assert (result["resultType"], result["cacheScope"]) == ("complete", "private")
        assert result["ttlMs"] >= 0
    called = host.call("sequentialthinking", step())
    assert called["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "thinkserver"
    assert host.request("ping")["error"]["code"] == -32601


def test_an_unknown_version_is_refused_with_the_list_that_discover_gives(start):
    host = start(version=MODERN)
    error = host.request("tools/list", _meta=meta("2099-01-01"))["error"]
    supported = host.result("server/discover")["supportedVersions"]
    assert error["code"] == -32022
    assert error["data"] == {"supported": supported, "requested": "2099-01-01"}
    assert supported == [MODERN, "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
    assert host.exchange(hello())["result"]["protocolVersion"] == "2025-11-25"


def test_a_modern_request_must_state_its_capabilities(start):
    error = start().request("tools/list", _meta={VERSION_KEY: MODERN})["error"]
    assert error["code"] == -32602
    assert CAPABILITIES_KEY in error["message"]


@pytest.mark.parametrize(
    ("version", "tool_keys", "result_keys"),
    [
        ("2024-11-05", set(), set()),
        ("2025-03-26", {"annotations"}, set()),
        ("2025-06-18", {"annotations", "title", "outputSchema", "_meta"}, {"structuredContent"}),
        ("2025-11-25", {"annotations", "title", "outputSchema", "_meta"}, {"structuredContent"}),
    ],
)
def test_replies_use_only_what_the_agreed_revision_has(start, version, tool_keys, result_keys):
    host = start(version=version)
    assert host.greeting["protocolVersion"] == version
    assert ("completions" in host.greeting["capabilities"]) == (version != "2024-11-05")
    listed = host.result("tools/list")
    assert set(listed) == {"tools"}
    assert set(listed["tools"][0]) == {"name", "description", "inputSchema"} | tool_keys
    assert set(host.call("sequentialthinking", step())) == {"content", "isError"} | result_keys


@pytest.mark.parametrize("asked", ["1999-01-01", MODERN])
def test_initialize_makes_a_counter_offer(start, asked):
    assert start(version=None).exchange(hello(asked))["result"]["protocolVersion"] == "2025-11-25"


def test_meta_may_name_a_handshake_version(start):
    result = start(version=None).result("tools/list", _meta={VERSION_KEY: "2024-11-05"})
    assert set(result) == {"tools"}
    assert "annotations" not in result["tools"][0]


def test_with_no_version_only_ping_is_answered(start):
    host = start(version=None)
    assert host.result("ping") == {}
    error = host.request("tools/list")["error"]
    assert error["code"] == -32602
    assert "initialize" in error["message"]
    assert VERSION_KEY in error["message"]


def test_one_connection_can_use_both_eras_and_has_one_history(start):
    host = start()
    host.think()
    modern = host.result("tools/call", name="sequentialthinking", arguments=step(), _meta=meta())
    assert modern["structuredContent"]["thoughtHistoryLength"] == 2
    assert "resultType" not in host.result("tools/list")


def test_batches_are_served_under_2025_03_26_alone(start):
    calls = [message("tools/call", n, name="sequentialthinking", arguments=step()) for n in (1, 2)]
    host = start(version="2025-03-26")
    host.send([NOTIFICATION])
    announced = host.exchange([calls[0], NOTIFICATION, 7, calls[1], hello()])
    assert announced["method"] == "notifications/resources/list_changed"
    replies = next(said for said in iter(host.read, None) if said != announced)
    assert [(reply["id"], "error" in reply) for reply in replies] == [
        *((1, False), (None, True), (2, False), (0, True))
    ]
    assert host.think()["thoughtHistoryLength"] == 3
    for version in (None, "2024-11-05", "2025-06-18"):
        assert start(version=version).exchange(calls)["error"]["code"] == -32600


def test_notifications_and_stray_responses_are_never_answered(start):
    host = start()
    host.send(NOTIFICATION)
    host.send({"jsonrpc": "2.0", "method": "no/such", "params": 3})
    host.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": {}}})
    host.send({"jsonrpc": "2.0", "id": 99, "result": {}})
    host.send({"jsonrpc": "2.0", "id": None, "error": {"code": -1, "message": "x"}})
    assert host.result("ping") == {}


def test_an_unknown_tool_is_a_result_that_names_the_flag_if_there_is_one(start):
    host = start()
    assert host.error("nope") == "Tool nope not found"
    assert "--toolsets core,stages" in host.error("process_thought")


def test_a_subscription_hears_of_changes_until_it_is_cancelled_or_input_ends(start):
    host, uri = start(version=MODERN), "thinkserver://sessions/a"
    for name in ("kept", "cancelled"):
        wanted = {"resourceSubscriptions": [uri], "toolsListChanged": True}
        listen = message("subscriptions/listen", name, notifications=wanted, _meta=meta())
        assert host.exchange(listen)["params"]["notifications"] == wanted
    host.send(
        {
            "jsonrpc": "2.0",
            "method": "notifications/cancelled",
            "params": {"requestId": "cancelled"},
        }
    )
    host.think(sessionId="other")
    host.send(
        message(
            "tools/call", 5, name="sequentialthinking", arguments=step(sessionId="a"), _meta=meta()
        )
    )
    tag = {"io.modelcontextprotocol/subscriptionId": "kept"}
    assert host.read()["params"] == {"_meta": tag, "uri": uri}
    assert host.read()["id"] == 5
    host.stop()
    assert host.read()["id"] == "kept"
    assert host.process.stdout.read() == b""


def test_a_handshake_era_subscription(start):
    host, uri = start(), "thinkserver://sessions/a"
    assert host.result("resources/subscribe", uri=uri) == {}
    host.send(message("tools/call", 5, name="sequentialthinking", arguments=step(sessionId="a")))
    assert [host.read()["params"], host.read()["id"]] == [{"uri": uri}, 5]
    host.result("resources/unsubscribe", uri=uri)
    assert host.think(sessionId="a")["thoughtHistoryLength"] == 2
