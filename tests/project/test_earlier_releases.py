"""A program that follows the manual of an earlier release keeps working."""

import json
import re
import subprocess
import sys

import pytest

from tests.conftest import FIRST_RELEASE, SECOND_RELEASE
from tests.support import COMMAND, ROOT, output, step

# Prints each public name, its members, and their parameters with their places and defaults.
PYTHON_NAMES = """
import inspect, thinkserver

def describe(name, it):
    print(name)
    if inspect.isfunction(it) or hasattr(it, "__struct_fields__"):
        for place, each in enumerate(inspect.signature(it).parameters.values()):
            plain = isinstance(each.default, bool | int | tuple | None)
            print(name, each.name, *[place] * (each.kind != each.KEYWORD_ONLY))
            print(name, each.name, *[repr(each.default)] * plain)

for name in thinkserver.__all__:
    describe(name, it := getattr(thinkserver, name))
    for member in dir(it) if inspect.isclass(it) else ():
        if not member.startswith("_") or (member == "__init__" and name == "ThinkingStore"):
            describe(f"{name}.{member}", getattr(it, member))
"""
BRANCH = {"branchId": "b", "branchFromThought": 1, "isRevision": True, "revisesThought": 1}
PLAN = {"available_tools": ["a"], "recommended_tools": [{"tool_name": "a"}], "session_id": "s"}
CALLS = {
    "core,planning": [
        ("sequentialthinking", step("Why is a.py slow?", sessionId="s")),
        ("sequentialthinking", step("Queries", 2, sessionId="s", branchStatus="adopted", **BRANCH)),
        ("sequentialthinking_tools", step("Do not tell", 3, remaining_steps=["Fix"], **PLAN)),
        ("sequentialthinking_tools", step("Refused", 4, **PLAN | {"available_tools": ["b"]})),
        ("get_thinking_history", {"session_id": "s"}),
        ("clear_thinking_history", {"session_id": "other"}),
    ],
    "reference,stages": [
        ("sequentialthinking", step()),
        *[("process_thought", step(stage="Analysis", tags=["t"]))] * 2,
        ("sequential_think", {"topic": "Queues"}),
        ("get_thinking_history", {}),
        ("get_thinking_history", {"include_full_thoughts": False}),
        ("get_thinking_status", {}),
        ("generate_summary", {}),
        ("export_session", {"file_path": "export.json"}),
        ("import_session", {"file_path": "export.json", "session_id": "copy"}),
        ("clear_history", {}),
    ],
}


@pytest.fixture(params=[FIRST_RELEASE, SECOND_RELEASE])
def commit(request):
    return request.param


@pytest.fixture
def release(commit, request):
    name = "first_release" if commit == FIRST_RELEASE else "second_release"
    return request.getfixturevalue(name)


@pytest.fixture
def page(commit, release):
    return lambda name: printed(["git", "show", f"{commit}:docs/{name}"], cwd=ROOT)


def printed(command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def keys_of(value, path):
    """The path of each value in a document, with its type. A key that was null may gain one."""
    yield path
    yield from [f"{path}: {type(value).__name__}"] * (value is not None)
    if isinstance(value, dict):
        for key, held in value.items():
            yield from keys_of(held, f"{path}.{key}")
    elif isinstance(value, list):
        for held in value:
            yield from keys_of(held, f"{path}[]")


def test_its_examples_print_what_they_did(project, page):
    examples = re.findall(r"```python\n(.*?)```", page("embedding.md"), re.S)
    today = (ROOT / "docs/embedding.md").read_text("utf-8")
    assert len(examples) > 3
    for number, example in enumerate(examples):
        if example not in today:  # which test_docs.py runs
            (folder := project / str(number)).mkdir()
            said = printed([sys.executable, "-c", example], cwd=folder)
            assert said.splitlines() == re.findall("# prints: (.*)", example)


def test_its_python_names_and_parameters_are_there(commit, release, tmp_path):
    archive = tmp_path / "release.zip"
    printed(["git", "archive", "--output", archive, commit, "thinkserver"], cwd=ROOT)
    then, now = (
        set(printed([sys.executable, "-c", f"{start}\n{PYTHON_NAMES}"]).splitlines())
        for start in (f"import sys; sys.path.insert(0, {str(archive)!r})", "")
    )
    assert then < now, then - now


def test_its_commands_take_their_flags(project, page):
    flag = r"(?<![\w-])--?[a-z][a-z-]*"
    commands, _, settings = page("command-line.md").partition("## Settings")
    rows = re.findall(r"^\| `([a-z]+)(.*\|.*\|.*)\|$", commands, re.M)
    assert len(rows) > 8
    for command, row in rows:
        taken = re.findall(flag, output(command, "--help"))
        assert {"--storage-dir", "--project", *re.findall(flag, row)} <= set(taken), command
    assert set(re.findall(flag, settings)) <= set(re.findall(flag, output("--help")))


def test_its_tools_and_commands_keep_their_arguments_and_keys(
    start, project, commit, release, tmp_path
):
    (project / "a.py").touch()
    listings = [["sessions", "--json"], ["search", "slow", "--json"], ["export", "s"]]
    listings += [["why", "a.py", "--json"]] * (commit != FIRST_RELEASE)

    def surface(command, store):
        flags, keys, required = ("--storage-dir", str(store)), set(), set()
        for toolsets, calls in CALLS.items():
            host = start("--toolsets", toolsets, *flags, command=command)
            for tool in host.result("tools/list")["tools"]:
                schema, name = tool["inputSchema"], f"{toolsets} {tool['name']}"
                keys.update((name, key, it["type"]) for key, it in schema["properties"].items())
                required.update((name, it) for it in schema.get("required", ()))
            for name, arguments in calls:
                result = json.loads(host.call(name, arguments)["content"][0]["text"])
                keys.update(keys_of(result, f"{toolsets} {name} gives"))
            host.stop()
        for listing in listings:
            keys.update(keys_of(json.loads(printed([*command, *listing, *flags])), listing[0]))
        return keys, required

    keys_then, required_then = surface(release, tmp_path / "then")
    keys_now, required_now = surface([COMMAND], tmp_path / "now")
    assert keys_then - keys_now == set()
    assert required_now - required_then == set()
