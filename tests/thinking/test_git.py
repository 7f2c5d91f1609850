"""What git is asked, and what is made of its answers."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.needs import need
from tests.support import COMMAND, commit, git, listed, make_repository, output, project_name, run
from thinkserver.thinking.model.project import Checkout, Project
from thinkserver.thinking.projects import checkout, programs
from thinkserver.thinking.projects.locating import find_project
from thinkserver.thinking.projects.mentions import named_in

GIT = shutil.which("git")
AZURE = "dev.azure.com/org/shop/_git/api"
CODE = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def main(tmp_path):
    return make_repository(tmp_path / "main")


@pytest.fixture
def wrap_git(tmp_path, monkeypatch):
    """Puts a script before git, and returns the file in which it notes each run."""
    need("git", "sh")

    def wrap(before=""):
        (tmp_path / "bin").mkdir()
        script = f'#!/bin/sh\necho "$*" >> {tmp_path}/runs\n{before}\nexec {GIT} "$@"'
        (tmp_path / "bin/git").write_text(script)
        (tmp_path / "bin/git").chmod(0o755)
        (tmp_path / "runs").touch()
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
        return tmp_path / "runs"

    return wrap


def inspect(folder):
    return checkout.inspect(find_project(folder))


def since(path, folder):
    reasons = json.loads(run("why", path, "--json", cwd=folder).stdout)
    return {reason["name"]: reason["since"] for reason in reasons}


def test_neither_a_home_folder_in_git_nor_an_empty_dot_git_is_the_project(start, home, main):
    make_repository(home)
    for name, folder in {"a": home / "a", "b": home / "b", "c": main / "src"}.items():
        (folder / ".git" if name == "c" else folder).mkdir(parents=True)
        start(cwd=folder).think(sessionId=name)
    assert listed(cwd=home / "a").keys() == {"a"}
    assert listed(cwd=main)["c"]["project"] == project_name(main)


@pytest.mark.parametrize("has_template", [False, True])
def test_a_clone_id_outlasts_work_and_a_move_but_not_the_clone(tmp_path, home, has_template):
    if has_template:
        git(home, "config", "--global", "init.templateDir", home / ".template")
        (home / ".template").mkdir()
    folder = make_repository(tmp_path / "a")
    first = inspect(folder).clone_id
    if not has_template:
        assert first.split(":")[0] == str((folder / ".git/description").stat().st_mtime_ns)
    commit(folder, {"a.py": "1"})
    git(folder, "gc")
    folder = folder.rename(tmp_path / "b")
    assert inspect(folder).clone_id == first
    shutil.rmtree(folder)
    assert inspect(folder) == Checkout(str(folder), is_known=False)
    assert inspect(make_repository(folder)).clone_id not in (first, None)


@pytest.mark.parametrize(
    ("config", "old_spelling"),
    [
        ('[remote "origin"]\n# url = git@github.com:old/old\nurl = git@github.com:o/r', None),
        ('[remote "origin"]\nurl = git@github.com:o/r.git ; ours', None),
        ('[remote "upstream"]\nurl = git@github.com:o/r', None),
        ('[remote "a"]\nurl = git@github.com:a/r\n[remote "origin"]\nurl = github.com:o/r', None),
        ('[url "git@github.com:"]\ninsteadOf = gh:\n[remote "origin"]\nurl = gh:o/r', "gh/o/r"),
        ('[remote "origin"]\nurl = git@github-work:o/r', "github-work/o/r"),
        ('[remote "origin"]\nurl = ssh://git@work.github.com/o/r', "work.github.com/o/r"),
    ],
)
def test_the_origin_is_the_one_that_git_and_ssh_would_use(main, home, config, old_spelling):
    if "work" in config:
        need("ssh")
    (home / ".ssh").mkdir()
    (home / ".ssh/config").write_text("Host github-work work.github.com\nHostName github.com\n")
    assert inspect(main).origin is None
    with (main / ".git/config").open("a") as file:
        file.write(config + "\n")
    found = inspect(main)
    assert (found.origin, found.spellings) == (
        "github.com/o/r",
        (old_spelling,) * bool(old_spelling),
    )


@pytest.mark.parametrize(
    ("url", "origin", "spelling"),
    [
        ("git@ssh.dev.azure.com:v3/org/shop/api", AZURE, "dev.azure.com/v3/org/shop/api"),
        ("https://org@dev.azure.com/org/shop/_git/api", AZURE, "dev.azure.com/v3/org/shop/api"),
        ("https://org.visualstudio.com/shop/_git/api", AZURE, "org.visualstudio.com/shop/_git/api"),
        ("https://git.invalid/scm/p/r.git", "git.invalid/p/r", "git.invalid/scm/p/r"),
        ("ssh://git@git.invalid:7999/p/r.git", "git.invalid/p/r", "git.invalid/scm/p/r"),
        ("https://gitlab.com/scm/p/r.git", "gitlab.com/scm/p/r", None),
    ],
)
def test_a_servers_forms_of_one_repository_agree(tmp_path, url, origin, spelling):
    found = inspect(make_repository(tmp_path / "clone", url))
    assert found.origin == origin
    assert spelling in found.spellings if spelling else not found.spellings


def test_a_clone_of_a_folder_has_its_origin_or_else_its_identity(main, tmp_path):
    git(tmp_path, "clone", main, clone := tmp_path / "clone")
    assert inspect(clone).origin == inspect(main).as_origin
    shared = [checkout.inspect(Project("name", folder, "host")) for folder in (main, clone)]
    assert (shared[1].origin, shared[1].spellings) == (shared[0].as_origin, (f"host:{main}",))
    git(main, "remote", "add", "origin", "git@github.com:o/r")
    assert inspect(clone).origin == "github.com/o/r"


def test_a_submodule_that_keeps_its_own_git_folder_is_part_of_the_whole(main):
    git(main, "submodule", "add", make_repository(main / "lib"), "lib")
    assert inspect(main / "lib").main == str(main)
    assert inspect(make_repository(main / "vendored")).main == str(main / "vendored")


@pytest.mark.parametrize("setting", ["PATH", "GIT_TEST_ASSUME_DIFFERENT_OWNER"])
def test_without_an_answer_the_origin_is_unknown(main, tmp_path, monkeypatch, setting):
    git(main, "remote", "add", "origin", "git@github.com:o/r")
    git(main, "worktree", "add", linked := tmp_path / "linked")
    known = inspect(main)
    monkeypatch.setenv(setting, "1")
    assert inspect(linked) == Checkout(str(linked), None, str(main), known.clone_id, is_known=False)


def test_the_head_and_the_default_branch(main, project, tmp_path):
    assert checkout.head(project) == checkout.Head(None, "trunk")
    git(main, "branch", "--move", "stable/1")
    assert checkout.default_branch(main) is None
    git(tmp_path, "clone", main, clone := tmp_path / "clone")
    git(clone, "checkout", "-b", "main")
    git(clone, "tag", "main")
    latest = commit(clone, {"HEAD": ""})
    assert checkout.head(clone) == checkout.Head(latest, "main")
    assert checkout.default_branch(clone) == "stable/1"
    git(clone, "remote", "remove", "origin")
    inspect(clone)  # which notices the change
    assert checkout.default_branch(clone) == "main"


def test_the_first_thought_runs_git_twice_and_the_next_not_at_all(start, main, wrap_git, engine):
    runs = wrap_git()
    host = start(cwd=main)
    for number in (1, 2):
        host.think("About a.py", number)
        for_the_author = engine == "postgres"
        assert len(runs.read_text().splitlines()) == 2 + for_the_author


def test_a_git_that_hangs_is_waited_for_once(main, wrap_git, monkeypatch):
    monkeypatch.setattr(programs.TimeLimit, "seconds_left", 0.5)
    runs = wrap_git("exec sleep 60")
    with programs.TimeLimit():
        assert not inspect(main).is_known
        assert (checkout.head(main), checkout.default_branch(main)) == (checkout.Head(), None)
    assert len(runs.read_text().splitlines()) <= 1


def test_a_program_is_found_on_the_path_alone(project, monkeypatch):
    program = Path(shutil.copy(COMMAND, project))
    monkeypatch.setenv("PATH", os.pathsep.join([".", ""]))
    assert programs.run("thinkserver", ["--version"], project) is None
    monkeypatch.setenv("PATH", str(program.parent))
    assert programs.run("thinkserver", ["--version"], project).startswith(b"thinkserver")


def test_a_git_in_the_project_is_not_run(start, main, tmp_path):
    (main / "git").write_text(f"#!/bin/sh\necho > {tmp_path}/ran")
    (main / "git").chmod(0o755)
    host = start(cwd=main, env={"PATH": os.pathsep.join([".", "", os.environ["PATH"]])})
    host.decide("s", "Keep a.py")
    assert not (tmp_path / "ran").exists()
    assert listed(cwd=main)["s"]["gitBranch"] == "trunk"


@pytest.mark.parametrize(
    ("option", "commits"),
    [("--filter=tree:0", None), ("--filter=blob:none", 2), ("--depth=1", None), ("--sparse", 2)],
)
def test_a_clone_that_lacks_something_fetches_nothing_and_says_nothing_false(
    start, main, tmp_path, wrap_git, option, commits
):
    git(main, "config", "uploadpack.allowFilter", "true")
    commit(main, {"src/a.py": "1"})
    start(cwd=main).decide("s", "Keep src/a.py")
    for content in "23":
        commit(main, {"src/a.py": content})
    git(tmp_path, "clone", option, main.as_uri(), clone := tmp_path / "clone")
    packs = set(clone.glob(".git/objects/pack/*"))
    wrap_git("unset GIT_NO_LAZY_FETCH")  # as a git that is too old to know it
    assert since("src/a.py", clone) == {
        "s": [{"path": "src/a.py", "commits": commits, "gone": False}]
    }
    assert set(clone.glob(".git/objects/pack/*")) == packs


def test_nothing_is_said_of_a_file_in_a_submodule(start, main, tmp_path):
    commit(library := make_repository(tmp_path / "library"), {"a.py": "1"})
    git(main, "submodule", "add", library, "lib")
    commit(main, {})
    start(cwd=main).decide("s", "Keep lib/a.py")
    git(main, "worktree", "add", linked := tmp_path / "linked")
    for folder in (main, linked):
        assert since("lib", folder) == {"s": [{"path": "lib/a.py", "commits": None, "gone": False}]}


def test_a_moved_file_is_found_by_each_of_its_names(start, main):
    commit(main, {"src/a.py": CODE, "lib/other.py": "1"})
    host = start(cwd=main)
    host.decide("before", "Keep src/a.py")
    git(main, "mv", "src/a.py", "src/b.py")
    assert since("src/b.py", main)["before"][0]["movedTo"] == "src/b.py"
    commit(main, {"src/b.py": CODE + "more\n"})
    host.think("Move src/b.py", sessionId="during")
    git(main, "mv", "src/b.py", "lib/c.py")
    commit(main, {})
    host.think("Moved.", 2, sessionId="during", nextThoughtNeeded=False)
    host.decide("after", "Keep lib/c.py")
    commit(main, {"lib/c.py": CODE})
    for name in ("src/a.py", "src/b.py", "lib/c.py", "lib"):
        assert list(since(name, main)) == ["after", "during", "before"]
    assert "  src/b.py: now lib/c.py, 1 commit since" in output("why", "lib/c.py", cwd=main)
    resumed = host.text("resume_thinking", sessionId="before")
    assert "src/a.py (now lib/c.py, 3 commits since)" in resumed
    commit(main, {"src/a.py": "Another file under the old name"})
    host.decide("namesake", "Keep src/a.py")
    assert list(since("lib/c.py", main)) == ["after", "during", "before"]


@pytest.mark.parametrize(
    "path",
    [
        *("app/orders/[id]/page.tsx", "app/(shop)/[[...slug]]/page.tsx", "pages/[...slug].tsx"),
        *("routes/orders.$id.tsx", "routes/($lang)/$id.tsx", "[id]/page.tsx", "src/plain.py"),
    ],
)
def test_a_route_is_named_without_backticks(tmp_path, path):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).touch()
    for text in ("See {}.", "({})", "[it]({})", "[{}]", "`{}`", "open({}, x)", "{}:12", "{}(3)"):
        named = named_in(text.format(path), tmp_path)
        assert [name for name, is_settled in named.items() if is_settled] == [path], text


@pytest.mark.parametrize("text", ["See {}.", "({})", "`{}`", "{}:12", "file={}"])
def test_a_file_is_named_by_its_whole_path_as_the_system_spells_it(tmp_path, text):
    file = tmp_path / "project/a.py"
    file.touch()
    for path in (str(file), file.as_posix(), file.drive.swapcase() + str(file)[len(file.drive) :]):
        assert named_in(text.format(path), file.parent) == {"a.py": True}
        assert named_in(text.format(path), tmp_path / "home") == {}


def test_a_long_path_with_a_space_is_named_in_backticks(tmp_path):
    file = tmp_path / ("long" * 15) / "my notes.md"
    file.parent.mkdir()
    file.touch()
    for path in (file, file.relative_to(tmp_path)):
        assert named_in(f"See `{path}`", tmp_path)[f"{file.parent.name}/my notes.md"]


def test_only_files_count_against_the_limit(tmp_path):
    names = [f"file{number}.py" for number in range(60)]
    for name in names:
        Path(tmp_path, name).touch()
    log = " ".join(f"12:00:00.{number:03} GET /a/{number} app.job{number}" for number in range(99))
    named = named_in(f"{log} export.py {' '.join(names)}", tmp_path)
    assert [name for name, is_settled in named.items() if is_settled] == names[:50]
    assert "export.py" in named
