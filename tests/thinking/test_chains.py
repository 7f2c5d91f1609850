"""Which session a thought joins."""

import json
import os
from pathlib import Path

import pytest

from tests.support import listed, load, output, step


def sessions_of(results):
    """The sessions as letters, in order of appearance."""
    ids = [result["sessionId"] for result in results]
    return "".join("ABCDEFGH"[list(dict.fromkeys(ids)).index(each)] for each in ids)


def run_script(host, script, **more):
    """`2/5` is thought 2 of 5, and a full stop concludes."""
    results = []
    for index, call in enumerate(script.split()):
        number, total = map(int, call.rstrip(".").split("/"))
        needed = not call.endswith(".")
        results.append(
            host.think(f"t{index}", number, totalThoughts=total, nextThoughtNeeded=needed, **more)
        )
    return results


@pytest.mark.skipif("CHAINS" not in os.environ, reason="needs CHAINS, a file of real chains")
def test_real_chains_each_get_a_session(start):
    chains, host = json.loads(Path(os.environ["CHAINS"]).read_bytes())["chains"], start()
    found = [
        {host.data("sequentialthinking", **call)["sessionId"] for call in it["calls"]}
        for it in chains
    ]
    assert {len(ids) for ids in found} == {1}
    assert len(set.union(*found)) == len(chains)


@pytest.mark.parametrize(
    "more", [{}, {"branchId": "main"}, {"branchId": "plan"}, {"conversation": "c"}]
)
@pytest.mark.parametrize(
    ("script", "sessions"),
    [
        ("1/3 2/3 3/3. 1/2 2/2.", "AAABB"),
        ("1/5 2/5 1/5 2/5 3/5", "AABBB"),
        ("1/5 1/8 2/5 2/8 3/8 3/5", "ABABBA"),
        ("1/5 2/5 1/5 3/5 2/5", "AABAB"),
        ("1/8 2/8 1/2 2/2. 3/8", "AABBA"),
        ("1/5 2/5 3/5 1/2 2/2. 1/8 2/8 3/8 4/5", "AAABBCCCC"),
        ("1/4 2/4 3/4. 4/6.", "AAAA"),
        ("1/5 2/5 2/5 4/5", "AAAA"),
        ("1/5 2/5 1/10 2/10 3/5", "AABBB"),
        ("1/5 2/5 1/9 2/9 3/9 4/9 3/9", "AABBBBB"),
    ],
)
def test_a_step_continues_the_chain_that_its_numbers_fit(start, script, sessions, more):
    assert sessions_of(run_script(start(), script, **more)) == sessions


def test_main_is_the_main_line_in_everything_that_reads_back(start):
    host = start()
    filled = {"branchId": "main", "branchFromThought": 1, "isRevision": False, "revisesThought": 1}
    host.think("Another problem")
    first = host.think("The disk is slow", 1, **filled)
    assert (first["branches"], first.get("warning")) == (["main"], None)
    host.think("The disk is idle", 2, revisesThought=1)
    host.think("The disk is gone", 3, branchId="main", revisesThought=2, branchStatus="rejected")
    resumed = host.text("resume_thinking")
    assert "#1 superseded by #2\n#2 superseded by #3\n#3 The disk is gone" in resumed
    views = [output("show", "--format", form) for form in ("text", "markdown", "mermaid")]
    for text in (resumed, host.text("search_thoughts", query="disk"), *views, host.stop()):
        assert "main" not in text


def test_a_guess_is_admitted_and_follows_the_words(start):
    host = start()
    results = [host.think("A: cache is stale"), host.think("B: login is slow")]
    results += [
        host.think("A: cache is fine", 2, revisesThought=1),
        host.think("It hashes twice", 2),
    ]
    assert sessions_of(results) == "ABAB"
    assert ["Pass your sessionId" in it.get("warning", "") for it in results] == [
        False,
        False,
        True,
        False,
    ]
    assert "#1 B: login is slow" in host.text("resume_thinking")


def test_a_fork_goes_to_the_chain_that_is_running(start):
    host = start()
    results = run_script(host, "1/5 2/5 1/9 2/9 3/9 4/9")
    results += [
        host.think("Fork", 3, branchId="b", branchFromThought=2),
        host.think("On", 4, branchId="b"),
    ]
    results += [host.think("Again", 3, revisesThought=3), host.think("Back", 5)]
    assert sessions_of(results) == "AABBBBBBBB"


@pytest.mark.parametrize("carrier", ["argument", "_meta"])
def test_conversations_never_mix_and_outlast_the_process(start, carrier):
    def call(host, conversation, tool, **arguments):
        if carrier == "argument":
            return host.text(tool, conversation=conversation, **arguments)
        result = host.result(
            "tools/call", name=tool, arguments=arguments, _meta={"threadId": conversation}
        )
        return result["content"][0]["text"]

    def think(host, conversation, number):
        return json.loads(
            call(
                host, conversation, "sequentialthinking", **step(f"{conversation}{number}", number)
            )
        )

    host = start()
    results = [think(host, name, number) for number in (1, 2) for name in "ab"]
    host = start()
    results += [
        think(host, "c", 3),
        host.think("None's", 3),
        think(host, "a", 3),
        think(host, "b", 7),
    ]
    assert sessions_of(results) == "ABABCDAB"
    assert [result.get("warning") for result in results] == [None] * 8
    assert "#3 a3" in call(start(), "a", "resume_thinking")
    assert "conversation" not in json.dumps(host.result("tools/list"))


def test_after_a_restart_a_step_continues_the_one_session_that_stopped_before_it(start):
    results = run_script(start(), "1/9 2/9 1/7 2/7 3/7 4/7")
    host = start()
    results += [host.think("Revised", 3, revisesThought=2), host.think("On", 5, totalThoughts=7)]
    assert sessions_of(results) == "AABBBBAB"
    assert "warning" not in results[-2]


@pytest.mark.parametrize(
    "why_not", ["two", "concluded", "old", "another project", "another number"]
)
def test_and_otherwise_starts_its_own(start, why_not):
    scripts = {"two": "1/9 2/9 1/9 2/9", "concluded": "1/2 2/2.", "another number": "1/9"}
    if why_not == "old":
        load("old", "One", "Two", timestamp="2020-01-01")
    else:
        flags = ["--project", "other"] * (why_not == "another project")
        run_script(start(*flags), scripts.get(why_not, "1/9 2/9"))
    session = start().think("Third", 3)["sessionId"]
    assert listed("--all-projects")[session]["thoughts"] == 1


def test_a_name_that_differs_only_in_case_is_pointed_out(start):
    start().think(sessionId="Slow-Éxport")
    host = start()
    for name in ("slow-éxport", "slow_Éxport"):
        assert '"Slow-Éxport"' in host.think(name, sessionId=name)["warning"]
    assert "warning" not in host.think("On", 2, sessionId="slow-éxport")


@pytest.mark.parametrize(
    ("text", "first_warned"),
    [
        (lambda n: ["Check the cache", "Check the disk"][n % 2], 5),
        (lambda n: ["One", "Two", "Three"][n % 3], 7),
        (lambda n: f"Still thinking, attempt {n}", 6),
        (lambda n: [f"Try {n} fails", f"Retry {n} now"][n % 2], 11),
        (lambda n: f"Shard {'abcdefghijklm'[n]} is sound", None),
    ],
)
def test_a_loop_is_warned_of(start, text, first_warned):
    host = start()
    warned = [n for n in range(1, 13) if "repeats" in host.think(text(n), n).get("warning", "")]
    assert warned == (list(range(first_warned, 13)) if first_warned else [])
