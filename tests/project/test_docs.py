"""The manual and the manifests against the product."""

import json
import re
import subprocess
import sys

import pytest

import thinkserver
from tests.needs import need
from tests.support import ROOT, output
from thinkserver.toolsets.options import TOOL_NAMES

PAGES = [ROOT / "README.md", ROOT / "conformance/README.md", *ROOT.glob("docs/*.md")]
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/embedding.md").read_text("utf-8"), re.S)
FLAG = r"--[a-z][a-z-]*[a-z](?![a-z-])"


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def code_in(text):
    """Each fenced block and each piece of inline code, on lines of their own."""
    return "\n".join(
        filter(None, map("".join, re.findall(r"```\w*\n(.*?)\n```|`([^`]+)`", text, re.S)))
    )


def argument_table(tool):
    """Less what the page says once for a whole toolset."""
    said_once = {"piMaxBytes", "piMaxLines", "session_id"}
    if tool["name"] == "sequentialthinking_tools":
        said_once |= set(list(tool["inputSchema"]["properties"])[:9])
    schema = tool["inputSchema"]
    rows = ["| Argument | Type | Meaning |", "|---|---|---|"]
    for name, field in schema["properties"].items():
        if name not in said_once:
            kind = ", ".join(f"`{each}`" for each in field.get("enum", ())) or field["type"]
            kind += f" of {field['items']['type']}s" if kind == "array" else ""
            kind += ", required" if name in schema.get("required", ()) else ""
            rows.append(f"| `{name}` | {kind} | {field['description']} |")
    return "\n".join(rows) if rows[2:] else "No other arguments."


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
    if re.search("pydantic|fastapi", EXAMPLES[number]):
        need("rust")
    done = subprocess.run([sys.executable, "-c", EXAMPLES[number]], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == re.findall("# prints: (.*)", EXAMPLES[number]) != []


def test_every_public_name_is_documented():
    documented = set(re.findall(r"\w+", code_in(page("embedding.md"))))
    assert set(thinkserver.__all__) - documented == set()


def test_the_commands_and_flags_are_those_that_are_documented(project):
    overview = output("--help")
    commands = re.findall(r"^    ([a-z]+)  ", overview, re.M)
    helps = overview + "".join(output(command, "--help") for command in commands)
    documented = code_in(page("command-line.md"))
    assert len(commands) > 10
    assert set(commands) - {line.split()[0] for line in documented.splitlines()} == set()
    assert set(re.findall(FLAG, helps)) == set(re.findall(FLAG, documented))


@pytest.mark.parametrize("command", [["sessions"], ["search", "slow"], ["why", "a.py"]])
def test_the_keys_of_json_output_are_documented(project, command):
    (project / "a.py").touch()
    output("note", "a.py is slow")
    rows = dict(
        re.findall(r"^\| `(\w+)` \| ((?:A list|The same).*)", page("command-line.md"), re.M)
    )
    documented = rows[command[0]].replace("The same", rows["sessions"])
    (printed,) = json.loads(output(*command, "--json"))
    assert set(printed) == set(code_in(re.sub(r"\(.*?\)", "", documented)).split())


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", linked.read_text("utf-8"), re.M)
            anchors = [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]
            assert anchor in anchors, f"{target}#{anchor}"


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


@pytest.mark.needs("git")
def test_the_readme_shows_what_the_demo_prints(home, tmp_path, monkeypatch):
    def undated(text):
        return re.sub(r"\d{4}-\d\d-\d\d|s-[0-9a-f]{8}", "VARIES", text)

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    demo = [sys.executable, "-X", "utf8", "-m", "conformance.demo"]
    printed = subprocess.check_output(demo, cwd=ROOT, encoding="utf-8")
    readme = (ROOT / "README.md").read_text("utf-8")
    exchange, why = re.findall(r"```(?:text|console)\n(.*?)```", readme, re.S)
    assert undated(f"\n\n{exchange}\n") in undated(printed)
    assert undated(f"\n\n{why}\n") in undated(printed)
    assert printed.endswith("thinkserver setup claude-code\n")
    assert list(home.iterdir()) == []


def test_the_readmes_figures_are_those_that_were_measured():
    readme = (ROOT / "README.md").read_text("utf-8")
    rows = re.findall(r"^\| ([^|]+) \| ([\d.,%]+) \|$", readme, re.M)
    newer = dict(re.findall(r"^\| ([^|]+) \| \S+ \| (\S+) \|", page("performance.md"), re.M))
    assert rows == [(name, newer[name]) for name, _ in rows] != []
