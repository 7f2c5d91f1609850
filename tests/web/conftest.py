import os
import shutil
import subprocess

import pytest

from tests.support import COMMAND, spawn
from tests.web.support import Viewer


@pytest.fixture
def ui(project):
    """Starts real viewers, and sees to it that none outlives the test or complains."""
    processes = []

    def start_viewer(*flags, env=None, port=0, cwd=None):
        opening = [] if env and "BROWSER" in env else ["--no-open"]
        flags += () if port is None else ("--port", port)
        processes.append(
            spawn(
                [COMMAND, "ui", *opening, *map(str, flags)],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                cwd=cwd,
                env=os.environ | (env or {}),
            )
        )
        return Viewer(processes[-1])

    yield start_viewer
    for process in processes:
        process.kill()
    assert not [said for it in processes if "Traceback" in (said := it.communicate()[1])]


@pytest.fixture
def host(start, project):
    """A server whose project has a decision, its replacement and an unfinished problem."""
    (project / "src").mkdir()
    (project / "src" / "rates.py").touch()
    host = start()
    host.think("src/rates.py is slow.", sessionId="cache", title="Cache the rates")
    host.think("Keep them for a day.", 2, sessionId="cache", nextThoughtNeeded=False)
    host.think("They go stale.", sessionId="stale", title="Stale rates", replaces="cache")
    host.think("Carriers call a webhook.", 2, sessionId="stale")
    host.think("Keep them ten minutes.", 3, sessionId="stale", nextThoughtNeeded=False)
    host.think("Login fails now and then. Why?", sessionId="login")
    return host


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, request):
    """Fails the test if a script throws or the content security policy has to step in."""
    context = browser.new_context(
        viewport={"width": getattr(request, "param", 1100), "height": 700}
    )
    context.set_default_timeout(20_000)
    page, problems = context.new_page(), []
    page.on("pageerror", problems.append)
    page.on("console", lambda said: "Security Policy" in said.text and problems.append(said.text))
    yield page
    context.close()
    assert not problems
