"""Whichever tool records a thought, the same is stored and the same is kept back."""

import json

import pytest

from tests.support import commit, git, listed, load, output, step

TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize(
    "tool", ["sequentialthinking", "sequentialthinking_tools", "process_thought"]
)
def test_every_toolset_notes_the_commit_and_the_files(start, project, tool, number):
    head = commit(project, {"jobs/export.py": ""})
    sent = step("Is jobs/export.py slow?", number, sessionId="s", stage="Analysis")
    start("--toolsets", "all").data(tool, **sent)
    row, branch = listed()["s"], git(project, "branch", "--show-current")
    assert (row["commit"], row["gitBranch"], row["files"]) == (head, branch, ["jobs/export.py"])


@pytest.mark.parametrize("toolsets", ["planning,stages", "stages"])
def test_no_tool_returns_or_writes_a_credential(start, project, engine, toolsets):
    host = start("--toolsets", toolsets)
    text = "x" * 85 + f" {TOKEN} is the token"
    said = [
        host.text("process_thought", **step(text, n, stage="Analysis", tags=[TOKEN]))
        for n in (1, 2)
    ]
    if "planning" in toolsets:
        sent = step(f"Run curl with {TOKEN}", 3, remaining_steps=[TOKEN])
        said.append(host.text("sequentialthinking_tools", **sent))
    said += [host.text("get_thinking_history", include_full_thoughts=it) for it in (True, False)]
    said.append(host.text("generate_summary"))
    host.data("export_session", file_path="s.json")
    said.append((project / "s.json").read_text())
    assert [("[masked]" in each, "a1B2" in each) for each in said] == [(True, False)] * len(said)
    is_kept = engine == "sqlite"  # a shared store is never sent one
    assert (text in output("export", "default")) == is_kept
    assert (text in output("show", "--original")) == is_kept


def test_what_the_guard_redacted_is_read_and_found_as_written(start):
    host, text = start("--toolsets", "core,planning"), "Never print the API key in logs"
    host.data("sequentialthinking_tools", **step(text))
    assert "[redacted" in host.data("get_thinking_history")["thoughts"][0]["thought"]
    assert text in host.text("resume_thinking")
    assert text in host.text("search_thoughts", query="API key")
    assert "No recorded" in host.text("search_thoughts", query="redacted")


def test_the_trash_changes_no_result_and_a_name_finds_its_session(start):
    host = start("--toolsets", "core,planning")
    host.decide("slow-export", "The walrus is slow", "Feed it.")
    host.decide("other", "A walrus, a walrus and a seal", "Leave them.")
    before = host.text("search_thoughts", query="walrus slow")
    load("noise", *["walrus slow"] * 1100)
    assert "noise" in host.text("search_thoughts", query="walrus slow")
    host.data("clear_thinking_history", session_id="noise")
    assert host.text("search_thoughts", query="walrus slow") == before
    assert host.text("search_thoughts", query="export").startswith("slow-export #1")
    output("restore", "noise")
    assert json.loads(output("search", "walrus", "slow", "--json"))[0]["session"] == "noise"
