"""A server that hangs, exits, floods or starts slowly harms neither the run nor the machine."""

import os
import select
import shlex
import signal
import subprocess
import sys

import pytest

from conformance.harness.protocol import LEGACY
from tests.harness.support import (
    ADD,
    ASK,
    IMPATIENT,
    LATER,
    PATIENT,
    examine,
    failures,
    outcome_of,
    sample_server,
)


@pytest.mark.parametrize(
    ("fault", "timeout", "account"),
    [
        ("hangs", IMPATIENT, "no reply within the timeout"),
        ("exits", PATIENT, "exited with status 1"),
        ("floods", PATIENT, "over 10,000 lines"),
        ("floods-one-line", PATIENT, "over 64 MiB"),
    ],
)
def test_a_server_that_stops_answering_fails_that_check_alone(fault, timeout, account):
    report = examine(sample_server(fault), timeout=timeout, required_revisions=LEGACY[:1])
    assert failures(report) == {"resources.list"}
    assert account in outcome_of(report, "resources.list").findings[0].violation.received


@pytest.mark.parametrize("seed", range(2))
def test_values_of_any_type_anywhere_are_reported_and_break_nothing(seed, monkeypatch):
    monkeypatch.setenv("SEED", str(seed))
    report = examine(sample_server("garbles"), calls=[ADD, ASK, LATER], timeout=IMPATIENT)
    assert "results.shape" in failures(report)


def test_a_server_that_never_answers_fails_to_open():
    report = examine([sys.executable, "-c", "import time; time.sleep(600)"], timeout=0.1)
    assert failures(report) == {"lifecycle.opens"}


@pytest.mark.needs("sh")
def test_a_first_start_may_take_longer_than_the_timeout(tmp_path):
    marker = shlex.quote(str(tmp_path / "installed"))
    script = f"[ -e {marker} ] || sleep 2; touch {marker}; exec {shlex.join(sample_server())}"
    report = examine(["sh", "-c", script], only="lifecycle.initialize", timeout=IMPATIENT)
    assert report.survey.revisions == ["2026-07-28", "2025-11-25"]
    assert failures(report) == set()


@pytest.fixture
def witness(tmp_path):
    """A script that leaves a stubborn child holding a named pipe, and the pipe's reading end.

    The pipe ends only when every such child is dead, whoever reaps them.
    """
    path = tmp_path / "witness"
    os.mkfifo(path)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        script = f"trap '' TERM; exec 3>{shlex.quote(str(path))}; sleep 600 >&3 & echo >&3"
        yield script, pipe


def read_soon(pipe):
    assert select.select([pipe], [], [], PATIENT)[0], "a process still holds the pipe"
    return pipe.read(4096)


@pytest.mark.needs("sh", "fifos")
def test_the_servers_children_end_with_it(witness):
    script, pipe = witness
    examine(["sh", "-c", f"{script}; exec {shlex.join(sample_server())}"], only="lifecycle.ping")
    assert read_soon(pipe)
    assert read_soon(pipe) == b""


@pytest.mark.needs("sh", "fifos")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_process(witness, number):
    script, pipe = witness
    command = [sys.executable, "-m", "conformance", "--", "sh", "-c", f"{script}; cat >/dev/null"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as harness:
        assert read_soon(pipe)
        harness.send_signal(number)
        _, errors = harness.communicate()
    assert (harness.returncode, errors) == (128 + number, b"")
    assert read_soon(pipe) == b""
