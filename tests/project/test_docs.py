"""The manual and the manifests against the product."""

import json
import re
import subprocess
import sys

import pytest

import thinkserver
from tests.support import ROOT, output
from thinkserver.toolsets.options import TOOL_NAMES

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/embedding.md").read_text("utf-8"), re.S)
COMMANDS = "sessions search show watch export import restore delete prune config doctor"


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def argument_table(tool):
    schema = tool["inputSchema"]
    rows = ["| Argument | Type | Meaning |", "|---|---|---|"]
    for name, field in schema["properties"].items():
        if not name.startswith("piMax"):  # every staged tool has these, and the page says so once
            kind = ", ".join(f"`{each}`" for each in field.get("enum", ())) or field["type"]
            kind += f" of {field['items']['type']}s" if kind == "array" else ""
            kind += ", required" if name in schema.get("required", ()) else ""
            rows.append(f"| `{name}` | {kind} | {field['description']} |")
    return "\n".join(rows) if rows[2:] else "No arguments."


@pytest.mark.parametrize("toolset", ["core", "planning", "stages"])
def test_the_tool_reference_matches_the_structs(start, toolset):
    section = page("tools.md").partition(f"\n## {toolset}\n")[2].partition("\n## ")[0]
    tools = start("--toolsets", toolset).result("tools/list")["tools"]
    names = [tool["name"] for tool in tools]
    assert re.findall("^### `(.*)`", section, re.M) == names == list(TOOL_NAMES[toolset])
    for tool in tools:
        assert f"### `{tool['name']}`\n\n{argument_table(tool)}\n\n" in section


@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_each_embedding_example_prints_what_it_says(project, number):
    done = subprocess.run([sys.executable, "-c", EXAMPLES[number]], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == re.findall("# prints: (.*)", EXAMPLES[number]) != []


def test_every_public_name_and_flag_is_documented(project):
    assert [name for name in thinkserver.__all__ if name not in page("embedding.md")] == []
    helps = output("--help") + "".join(output(each, "--help") for each in COMMANDS.split())
    assert {
        flag for flag in re.findall(r"--[a-z-]+[a-z]", helps) if flag not in page("command-line.md")
    } == set()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!http)([^)#]+)", path.read_text("utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_plugins_manifests_agree_and_its_tool_names_fit():
    plugin, market = (
        json.loads((ROOT / ".claude-plugin" / name).read_text())
        for name in ("plugin.json", "marketplace.json")
    )
    assert (plugin["version"], plugin["name"]) == (
        thinkserver.__version__,
        market["plugins"][0]["name"],
    )
    (server,) = plugin["mcpServers"]
    longest = max((name for names in TOOL_NAMES.values() for name in names), key=len)
    assert len(f"mcp__plugin_{plugin['name']}_{server}__{longest}") <= 64


def test_the_demo_runs_and_leaves_the_users_store_alone(home):
    shown = subprocess.check_output([sys.executable, "-m", "conformance.demo"], cwd=ROOT, text=True)
    assert "#2 superseded by #3" in shown
    assert '"mcpServers"' in shown
    assert list(home.iterdir()) == []
