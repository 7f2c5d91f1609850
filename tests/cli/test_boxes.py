import os

import pytest


@pytest.mark.parametrize(
    ("flags", "env", "is_drawn"),
    [([], {}, True), (["--memory"], {}, False), ([], {"THINKSERVER_MEMORY": "1"}, False)],
)
@pytest.mark.sqlite
def test_in_memory_no_thought_reaches_a_hosts_log(start, flags, env, is_drawn):
    host = start(*flags, env=env)
    host.think("Private.")
    assert ("Private." in host.stop()) == is_drawn


@pytest.mark.needs("terminal")
@pytest.mark.sqlite
def test_in_memory_a_terminal_still_gets_its_boxes(start):
    screen, terminal = os.openpty()
    with os.fdopen(screen, "rb") as shown, os.fdopen(terminal, "wb") as stderr:
        start("--memory", stderr=stderr).think("Private.")
        assert any(b"Private." in row for row in shown)
