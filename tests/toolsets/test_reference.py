import pytest

from tests.support import MODERN, recording, replay

FIVE_KEYS = (
    "thoughtNumber",
    "totalThoughts",
    "nextThoughtNeeded",
    "branches",
    "thoughtHistoryLength",
)


def test_the_recording_replays_exactly(start):
    pairs = list(replay(start("--toolsets", "reference"), recording("reference.jsonl")[1]))
    assert [got for got, _ in pairs] == [recorded for _, recorded in pairs] != []


def test_the_default_toolset_agrees_on_the_five_keys(start):
    for got, recorded in replay(start(version=MODERN), recording("reference.jsonl")[1]):
        assert {key: got[key] for key in FIVE_KEYS} == recorded


def test_it_has_exactly_the_references_arguments(start):
    (tool,) = start("--toolsets", "reference").result("tools/list")["tools"]
    required = ["thought", "thoughtNumber", "totalThoughts", "nextThoughtNeeded"]
    optional = [
        "isRevision",
        "revisesThought",
        "branchFromThought",
        "branchId",
        "needsMoreThoughts",
    ]
    assert tool["inputSchema"]["required"] == required
    assert list(tool["inputSchema"]["properties"]) == required + optional


@pytest.mark.parametrize("toolset", ["reference", "core"])
def test_chain_revision_branch_new_problem_and_long_text(start, toolset):
    host = start("--toolsets", toolset)
    chain = [
        host.think(f"Step {n}", n, totalThoughts=3, nextThoughtNeeded=n < 3) for n in (1, 2, 3)
    ]
    assert [each["thoughtHistoryLength"] for each in chain] == [1, 2, 3]
    revised = host.think("Better", 4, totalThoughts=5, isRevision=True, revisesThought=3)
    assert revised["totalThoughts"] == 5
    forked = host.think("Other way", 5, totalThoughts=6, branchFromThought=2, branchId="reversed")
    assert (forked["branches"], forked["totalThoughts"]) == (["reversed"], 6)
    assert host.think("More", 6, totalThoughts=2, needsMoreThoughts=True)["totalThoughts"] == 6
    fresh = host.think("New", 1, totalThoughts=1, nextThoughtNeeded=False)
    assert [fresh[key] for key in FIVE_KEYS] == [1, 1, False, ["reversed"], 7]
    host.think("word " * 1000, 2)
    latest = host.result("resources/list")["resources"][0]
    assert "word " * 999 in host.result("resources/read", uri=latest["uri"])["contents"][0]["text"]


@pytest.mark.parametrize("session", [{}, {"sessionId": "named"}])
def test_the_window_covers_counts_and_branches(start, session):
    host = start(env={"MAX_THOUGHT_HISTORY": "2"})
    forks = [{"branchId": name, "branchFromThought": 1} for name in "ab"]
    results = [host.think("t", 2, **more, **session) for more in (*forks, {}, {})]
    assert [each["branches"] for each in results] == [["a"], ["a", "b"], ["b"], []]
    assert [each["thoughtHistoryLength"] for each in results] == [1, 2, 2, 2]
    assert "4 thoughts" in host.text("resume_thinking")
