import json
import os
import re
import shutil

import jsonschema
import pytest

from tests.support import CASES, output, step, stored_texts

RECEIPT = "operation sessionId sessionLabel preCount postCount changed savedAt stateFingerprint"


@pytest.fixture
def host(start):
    return start("--toolsets", "stages")


def process(host, text="A step.", number=1, stage="Analysis", **more):
    return host.data("process_thought", **step(text, number, stage=stage, **more))


def test_a_thought_is_analysed_against_the_earlier_ones(host):
    process(host, "Tagged " + "x" * 200, 1, "Research", tags=["db"])
    process(host, "Unrelated", 2, "Research")
    process(host, "Same stage", 3)
    result = process(host, "Now", 4, " analysis ", tags="db", totalThoughts=2)
    current, analysis, context = result["thoughtAnalysis"].values()
    assert re.fullmatch(r"[\d-]+T[\d:.]+Z", current.pop("timestamp"))
    assert current == {
        "thoughtNumber": 4,
        "totalThoughts": 4,
        "nextThoughtNeeded": True,
        "stage": "Analysis",
        "tags": ["db"],
    }
    related = analysis.pop("relatedThoughtSummaries")
    assert [(each["thoughtNumber"], len(each["snippet"])) for each in related] == [
        (3, 10),
        (1, 100),
    ]
    assert analysis == {"relatedThoughtsCount": 2, "progress": 100, "isFirstInStage": False}
    assert context == {"thoughtHistoryLength": 4, "currentStage": "Analysis"}
    receipt = result["receipt"]
    assert " ".join(receipt) == RECEIPT
    assert list(receipt.values())[:6] == ["process_thought", None, "default", 3, 4, True]


def test_the_schema_admits_what_pi_checks_against_it(host):
    schema = host.result("tools/list")["tools"][0]["inputSchema"]
    for sent in (
        step(stage="analysis"),
        {"thought": "t", "thought_number": 1, "total_thoughts": 1, "stage": "Research"},
    ):
        jsonschema.validate(sent, schema)
        host.data("process_thought", **sent)
    assert "thought_number is required" in host.error(
        "process_thought", thought="t", stage="Research"
    )


def test_what_is_refused(host):
    for name in ("default", "DEFAULT", ".", "..", "a/b", " ", "x" * 81):
        assert "session_id" in host.error("generate_summary", session_id=name)
    assert "blank" in host.error("process_thought", **step(" \n", stage="Analysis"))
    assert '"Problem Definition"' in host.error("process_thought", **step(stage="Musing"))
    assert "limit" in host.error("get_thinking_history", limit=101)
    assert "num_thoughts" in host.error("sequential_think", topic="x", num_thoughts=11)


def test_history_pages_and_the_default_session_lasts(host, start, by):
    for number in range(1, 26):
        process(host, f"{number} " + "x" * 200, number, axioms_used=["a"])
    process(host, sessionId=" architecture-review ")
    again = start("--toolsets", "stages")
    page = again.data("get_thinking_history")
    assert list(page.values())[:7] == [None, "default", 25, 0, 20, 20, True]
    assert bool(page["thoughts"][0].pop("author", None)) == bool(by)
    assert " ".join(page["thoughts"][0]) == (
        "id thought thoughtNumber totalThoughts nextThoughtNeeded stage tags axiomsUsed"
        " assumptionsChallenged timestamp"
    )
    assert len({each["id"] for each in page["thoughts"]}) == 20
    last = again.data("get_thinking_history", offset=24, includeFullThoughts=False)
    (record,) = last["thoughts"]
    assert (last["hasMore"], "thought" in record, len(record["snippet"])) == (False, False, 120)
    assert (
        again.data("get_thinking_history", session_id="architecture-review")["totalThoughts"] == 1
    )


def test_the_summary(host):
    assert isinstance(host.data("generate_summary")["summary"], str)
    process(host, "b", 2, "Research", totalThoughts=4, tags=list("abcdef"))
    process(host, "a", 1, "Analysis", totalThoughts=4, tags=["f"])
    assert host.data("generate_summary")["summary"] == {
        "totalThoughts": 2,
        "stages": {"Research": 1, "Analysis": 1},
        "timeline": [{"number": 1, "stage": "Analysis"}, {"number": 2, "stage": "Research"}],
        "topTags": [{"tag": "f", "count": 2}, *({"tag": tag, "count": 1} for tag in "abcd")],
        "completionStatus": {"hasAllStages": False, "percentComplete": 50},
    }


@pytest.mark.parametrize("count", [3, 5, 10])
def test_sequential_think_appends_as_many_as_were_asked_for(host, count):
    process(host)
    result = host.data("sequential_think", topic="{caching}", num_thoughts=count)
    assert (result["receipt"]["postCount"], result["summary"]["totalThoughts"]) == (count + 1,) * 2
    assert result["summary"]["completionStatus"]["hasAllStages"] == (count >= 5)
    added = host.data("get_thinking_history", offset=1)["thoughts"]
    assert len({each["thought"] for each in added if "{caching}" in each["thought"]}) == count
    assert [added[0]["stage"], added[-1]["stage"]] == ["Problem Definition", "Conclusion"]


def test_the_fingerprint_changes_when_the_session_does_and_only_then(host, storage):
    def fingerprint():
        return host.data("get_thinking_status")["sessions"][0]["stateFingerprint"]

    empty, one = fingerprint(), process(host)["receipt"]["stateFingerprint"]
    assert re.fullmatch("[0-9a-f]{64}", one)
    process(host, session_id="other")
    exported = host.data("export_session", file_path="s.json")["receipt"]
    imported = host.data("import_session", file_path="s.json")["receipt"]
    assert (exported["changed"], imported["changed"], fingerprint()) == (False, False, one)
    assert [host.data("clear_history")["receipt"]["changed"] for _ in range(2)] == [True, False]
    assert fingerprint() == empty
    assert process(host, "Another")["receipt"]["stateFingerprint"] not in (empty, one)
    assert len(stored_texts(storage)) == 3


def test_no_content_appears_in_a_status_a_receipt_or_a_log(start, engine):
    host = start(
        "--toolsets", "all", "--log-level", "debug", env={"DISABLE_THOUGHT_LOGGING": "TRUE"}
    )
    receipts = [process(host, "SECRET", tags="SECRET", axiomsUsed="SECRET")["receipt"]]
    host.error("process_thought", **step("SECRET", stage="SECRET"))
    host.exchange(b"SECRET\n")
    status = host.data("get_thinking_status")
    receipts += [
        host.data(tool, file_path="s.json") for tool in ("export_session", "import_session")
    ]
    log = host.stop()
    assert "tools/call" in log
    assert "SECRET" not in f"{receipts}{status}{log}"
    folder = f"~{os.sep}.mcp_sequential_thinking" if engine == "sqlite" else None
    assert (status["storageDir"], status["writable"]) == (folder, True)


def test_status_is_partial_past_the_threshold(host):
    for number in range(101):
        process(host, session_id=f"s{number}")
    status = host.data("get_thinking_status")
    assert (status["namedSessionCount"], len(status["sessions"])) == (101, 101)
    assert list(status["statusCompleteness"].values()) == [False, 100, 100]


def test_output_keeps_its_leading_whole_lines(start):
    host = start("--toolsets", "stages", "--seq-think-max-lines", 12)
    host.text("process_thought", **step("é" * 300, stage="Analysis"))
    for limits, kept in [
        ({}, 12),
        ({"piMaxLines": 99}, 12),
        ({"piMaxLines": 3}, 3),
        ({"piMaxBytes": 500}, 11),
    ]:
        *lines, notice = host.text("get_thinking_history", **limits).split("\n")
        assert len(lines) == kept
        assert re.fullmatch(r"\[Output truncated: .*offset.*\]", notice)


@pytest.mark.sqlite
def test_each_setting_takes_its_first_source(start, home, project):
    def write(path, **values):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"pi-sequential-thinking": values}), "utf-8-sig")

    def config(*flags, **env):
        host = start("--toolsets", "stages", *flags, env=env)
        found = host.data("get_thinking_status")["effectiveConfig"]
        return [(found[key], source) for key, source in found["sources"].items()], host.stop()

    assert config() == (
        [(f"~{os.sep}.mcp_sequential_thinking", "default"), (51200, "default"), (2000, "default")],
        "",
    )
    write(home / ".pi/agent/settings.json", storageDir="~/global", maxBytes=9001, maxLines=901)
    write(project / ".pi/settings.json", storageDir=None, maxBytes=9002)
    assert config()[0] == [
        (f"~{os.sep}global", "global_settings"),
        (9002, "project_settings"),
        (901, "global_settings"),
    ]
    env = {"MCP_STORAGE_DIR": "~/env", "SEQ_THINK_MAX_BYTES": "9003", "SEQ_THINK_MAX_LINES": "x"}
    values, log = config("--seq-think-storage-dir=~/flag", **env)
    assert values == [(f"~{os.sep}flag", "flag"), (9003, "env"), (901, "global_settings")]
    assert "SEQ_THINK_MAX_LINES is ignored" in log
    (project / "a.json").write_text('{"maxLines": 111}')
    write(project / "b.json", maxLines=222)
    values, log = config("--seq-think-config", "a.json", SEQ_THINK_CONFIG_FILE="b.json")
    assert values[1:] == [(51200, "default"), (111, "config_file")]
    assert "deprecated" in log
    assert config(SEQ_THINK_CONFIG_FILE="b.json", SEQ_THINK_CONFIG="a.json")[0][2][0] == 222
    assert "missing.json is ignored" in config("--seq-think-config-file", "missing.json")[1]


@pytest.mark.sqlite
def test_a_pi_users_files_are_read_in_once_and_left_alone(start, storage):
    (storage / "sessions").mkdir(parents=True)
    shutil.copy(CASES / "import/pi-bare-array.json", storage / "current_session.json")
    shutil.copy(CASES / "import/pi-export.json", storage / "sessions/old.json")
    (storage / "sessions/broken.json").write_text("{SECRET")
    (storage / "sessions/not a name.json").write_text("[]")
    before = {path: path.read_bytes() for path in storage.rglob("*.json")}
    host = start("--toolsets", "stages")
    assert process(host)["receipt"]["preCount"] == 3
    sessions = {each["label"]: each for each in host.data("get_thinking_status")["sessions"]}
    assert {name: each["thoughtCount"] for name, each in sessions.items()} == {
        "default": 4,
        "old": 3,
        "broken": 0,
    }
    assert "not valid JSON" in sessions["broken"]["error"]
    assert "broken.json" in process(host, session_id="broken")["receipt"]["warnings"][0]
    assert "old" not in output("sessions")
    assert len(host.data("get_thinking_history", session_id="old")["thoughts"]) == 3
    output("delete", "old", "--yes")
    assert (
        start("--toolsets", "stages").data("get_thinking_history", session_id="old")["thoughts"]
        == []
    )
    assert {path: path.read_bytes() for path in before} == before


def test_a_thought_recorded_through_any_tool_reads_back_through_the_others(start):
    host = start("--toolsets", "all")
    assert len(host.result("tools/list")["tools"]) == 13
    assert host.think("by core")["sessionId"] == "default"
    host.data("sequentialthinking_tools", **step("by planning", 2))
    process(host, "by stages", 3)
    texts = ["by core", "by planning", "by stages"]
    for reader in (host, start("--toolsets", "stages")):
        assert [
            each["thought"] for each in reader.data("get_thinking_history")["thoughts"]
        ] == texts
    assert all(text in host.text("resume_thinking") for text in texts)
    assert host.data("generate_summary")["summary"]["totalThoughts"] == 3
    page = host.data("get_thinking_history", offset=1, limit=1, include_full_thoughts=False)
    assert [each["snippet"] for each in page["thoughts"]] == ["by planning"]
