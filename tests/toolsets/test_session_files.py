import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.needs import has
from tests.support import CASES, output, run, step, stored_texts

FORMS = sorted((CASES / "import").iterdir())
TEXTS = [each["thought"] for each in json.loads((CASES / "import/pi-bare-array.json").read_bytes())]


@pytest.fixture
def host(start):
    host = start("--toolsets", "stages")
    host.data("process_thought", **step("Before", stage="Analysis"))
    return host


def texts(host, **session):
    return [each["thought"] for each in host.data("get_thinking_history", **session)["thoughts"]]


@pytest.mark.parametrize("form", FORMS, ids=lambda path: path.name)
def test_every_form_is_read_as_editors_save_it(host, project, form):
    source = form.read_text("utf-8").replace("\n", "\r\n")
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
        (project / "in.json").write_bytes(source.encode(encoding))
        host.data("import_session", file_path="in.json", session_id=encoding)
        assert texts(host, session_id=encoding) == TEXTS
    (project / "in.json").write_bytes(source.encode("cp1252"))
    assert "save the file as UTF-8" in host.error("import_session", file_path="in.json")


def test_the_target_is_the_explicit_id_then_the_files_then_the_default(host, storage):
    def imported(name, **more):
        return host.data("import_session", file_path=str(CASES / "import" / name), **more)[
            "receipt"
        ]

    assert imported("pi-export.json", session_id="mine")["sessionId"] == "mine"
    assert imported("pi-export.json")["sessionId"] == "slow-export"
    receipt = imported("pi-bare-array.json")
    assert (receipt["sessionId"], receipt["preCount"], receipt["postCount"]) == (None, 1, 3)
    assert len(receipt["warnings"]) == 2
    assert "Before" in stored_texts(storage)


def test_an_archives_links_and_outcome_are_kept(project):
    steps = [
        {"content": "Wrong", "id": "a"},
        {"content": "Right", "id": "b", "supersedes_step_id": "a"},
        {"content": "Aside", "id": "c", "branch_id": "alt", "branch_from_step_id": "b"},
    ]
    archive = {"format": "worklog-session", "steps": steps, "status": "finalized"}
    output(
        "import",
        "-",
        stdin=json.dumps(archive | {"completion": {"outcome": "Done", "risks": ["R"]}}),
    )
    shown = output("show")
    for expected in ("concluded", "#1 · superseded by #2", "Branch alt: no verdict", "Risks: R"):
        assert expected in shown


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("[\n\nSECRET", "not valid JSON: invalid character (line 3)"),
        ("", "empty"),
        ('"SECRET"', "list of thoughts"),
        ('{"SECRET": 1}', "thoughts is required"),
        ('{"schemaVersion": 2, "thoughts": []}', "newer"),
        ('{"sessionId": "../SECRET", "thoughts": []}', "pass a session_id"),
        ("[" * 5000, "nests deeper"),
        (json.dumps([step(), "SECRET"]), "Record 2"),
        (json.dumps([step(), step(number="SECRET")]), "Record 2 (thoughts[1]): thoughtNumber"),
        (json.dumps([step(stage="SECRET")]), "Record 1 (thoughts[0]): stage"),
        (json.dumps([step(timestamp="SECRET")]), "Record 1 (thoughts[0]): timestamp"),
        (json.dumps([step("x" * (2**20 + 1))]), "1 MiB"),
        ("[]" + " " * 10 * 2**20, "10 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_explained_unquoted_and_changes_nothing(host, project, content, said):
    (project / "bad.json").write_text(content)
    error = host.error("import_session", file_path="bad.json")
    assert said in error
    assert "SECRET" not in error
    assert texts(host) == ["Before"]


@pytest.mark.needs("git")
def test_export_makes_folders_and_reports_overwriting(host, project, by):
    receipts = [host.data("export_session", file_path="a/b/s.json")["receipt"] for _ in range(2)]
    assert [each["overwroteExistingFile"] for each in receipts] == [False, True]
    (written,) = (project / "a/b").iterdir()
    document = json.loads(written.read_text())
    assert bool(document.pop("author", None)) == bool(by)
    assert (
        " ".join(document)
        == "schemaVersion sessionId sessionLabel gitBranch thoughts lastUpdated exportedAt metadata"
    )
    assert document["metadata"] == {"totalThoughts": 1, "stages": {"Analysis": 1}}


@pytest.mark.needs("links", "fifos")
def test_links_and_pipes_are_refused(host, project):
    (project / "link.json").symlink_to(CASES / "import/pi-export.json")
    os.mkfifo(project / "pipe")
    for tool in ("export_session", "import_session"):
        assert "symbolic link" in host.error(tool, file_path="link.json")
        assert "regular" in host.error(tool, file_path="pipe")


@pytest.mark.sqlite
def test_paths_that_are_refused(host, project, storage):
    os.link(storage / "thinkserver.db", project / "hard.db")
    refusals = {".": "directory", "": "path"}
    refusals |= dict.fromkeys(
        ["hard.db", "another/thinkserver.db", f"{storage}/thinkserver.db-wal"], "store's own"
    )
    for path, said in refusals.items():
        for tool in ("export_session", "import_session"):
            assert said in host.error(tool, file_path=path)
    (storage / "theirs.json").write_text("{}")
    for name in ("theirs.json", "current_session.json", "sessions/x.json"):
        assert "another program" in host.error("export_session", file_path=str(storage / name))
    assert "No such file" in host.error("import_session", file_path="no/such.json")
    assert not (project / "no").exists()


def test_files_root_confines_both_tools(start, project, tmp_path):
    (project / "root").mkdir()
    paths = ["../x.json", str(tmp_path / "x.json"), "~/x.json"]
    if has("links"):
        (project / "root/out").symlink_to(tmp_path)
        paths.append("out/x.json")
    host = start("--toolsets", "stages", "--files-root", "root")
    for path in paths:
        for tool in ("export_session", "import_session"):
            assert "inside" in host.error(tool, file_path=path)
    host.data("export_session", file_path="x.json")
    assert list(tmp_path.rglob("x.json")) == [project / "root/x.json"]


def test_the_command_line_shares_the_code(project, by):
    assert "slow-export" in output("import", CASES / "import/pi-export.json")
    output("export", "slow-export", "-o", "out.json")
    original = json.loads((CASES / "import/pi-export.json").read_bytes())
    thoughts = json.loads((project / "out.json").read_bytes())["thoughts"]
    assert {bool(each.pop("author", None)) for each in thoughts} == {bool(by)}
    assert thoughts == original["thoughts"]
    failed = run("import", "-", stdin="[{}]")
    assert (failed.returncode, "Record 1" in failed.stderr) == (1, True)


WORDS = st.text(max_size=8) | st.sampled_from(["null", "[1]", "use the shell"])
SMALL = st.integers(1, 3)
BASICS = {"thought": WORDS.filter(str.strip), "thoughtNumber": SMALL, "totalThoughts": SMALL}
LINKS = {"isRevision": st.booleans(), "revisesThought": SMALL, "branchFromThought": SMALL}
LINKS |= {"branchId": st.sampled_from("ab"), "needsMoreThoughts": st.booleans()}
RECOMMENDED = st.fixed_dictionaries(
    {"tool_name": st.just("a")},
    optional={
        "confidence": st.floats(0, 1),
        "priority": SMALL | st.just(1.5),
        "rationale": WORDS,
        "suggested_inputs": st.dictionaries(WORDS, st.none() | WORDS, max_size=2),
    },
)
EXTRAS = {
    "sequentialthinking": LINKS | {"branchStatus": st.sampled_from(["adopted", "rejected"])},
    "sequentialthinking_tools": LINKS
    | {
        "available_tools": st.tuples(
            st.just("a"), st.fixed_dictionaries({"name": WORDS, "description": WORDS})
        ),
        "recommended_tools": st.lists(RECOMMENDED, max_size=2),
        "remaining_steps": st.lists(WORDS, max_size=2),
    },
    "process_thought": dict.fromkeys(
        ["tags", "axiomsUsed", "assumptionsChallenged"], st.lists(WORDS, max_size=2)
    ),
}
CALLS = st.one_of(
    st.tuples(st.just(tool), st.fixed_dictionaries(BASICS, optional=extras))
    for tool, extras in EXTRAS.items()
)


def test_export_then_import_loses_no_field(start, project):
    host = start("--toolsets", "all")

    def everything(name):
        host.data("export_session", session_id=name, file_path="s.json")
        history = host.data("get_thinking_history", session_id=name)["thoughts"]
        view = host.result("resources/read", uri=f"thinkserver://sessions/{name}")["contents"][0]
        exported = json.loads((project / "s.json").read_bytes())["thoughts"]
        return (
            exported,
            [each | {"session_id": 0} for each in history],
            view["text"].replace(f"Session {name}", "Session", 1),
        )

    @settings(max_examples=60)
    @given(st.lists(CALLS, min_size=1, max_size=6))
    def round_trip(calls):
        host.data("clear_history", session_id="a")
        for tool, arguments in calls:
            result = host.data(tool, session_id="a", stage="Research", **arguments)
            if (other := result.get("sessionId", "a")) != "a":  # it began a problem of its own
                host.data("clear_history", session_id=other)
        before = everything("a")
        host.data("import_session", session_id="b", file_path="s.json")
        assert everything("b") == before

    round_trip()


@pytest.mark.parametrize("name", ["export.json", "current_session.jsonl"])
def test_mcp_sequential_thinkings_revisions_supersede(project, name):
    source = (CASES / "revised" / name).read_text("utf-8").replace("\n", "\r\n")
    (project / name).write_bytes(source.encode("utf-16"))
    done = run("import", name)
    assert (done.returncode, done.stderr) == (0, "")
    assert "#1 · Problem Definition · superseded by #2" in output("show")


def test_a_log_that_was_cut_short_loses_its_last_line_alone(project):
    log = (CASES / "revised/current_session.jsonl").read_text("utf-8")
    done = run("import", "-", stdin=log[:-40])
    assert ("Imported 2 thoughts" in done.stdout, "Line 4 was cut short" in done.stderr) == (
        True,
        True,
    )
    assert (
        "Line 2 is not valid JSON"
        in run("import", "-", stdin=log.replace("slow.", 'slow."', 1)).stderr
    )


def test_an_import_says_which_fields_it_dropped(project):
    document = {"mood": "fine", "thoughts": [step(score=1), step(score=2, empty=None)]}
    said = run("import", "-", stdin=json.dumps(document)).stderr
    assert 'Fields not imported: "mood".' in said
    assert 'Fields not imported: "score" in 2 records.' in said


def test_a_relative_path_starts_at_the_repository(start, project):
    (project / "src").mkdir()
    start("--toolsets", "stages", cwd=project / "src").data("export_session", file_path="s.json")
    assert (project / "s.json").exists()
