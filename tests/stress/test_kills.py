import json
import random
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from tests.support import MODERN, Host, line, modern_call, step, stored_texts

WRITERS, KILLS_EACH = 8, 25


def write_until_killed(writer):
    """Returns the thoughts that were acknowledged, over all the lives of one writer."""
    chance, acknowledged = random.Random(writer), []
    for life in range(KILLS_EACH):
        host = Host(version=MODERN, stderr=subprocess.DEVNULL)
        host.result("server/discover")
        if life % 2:  # on a busy machine, the kill would always come before the first reply
            host.think(f"{writer}/{life}", 2)
            acknowledged.append(f"{writer}/{life}")
        killer = threading.Timer(chance.uniform(0, 0.15), host.process.kill)
        killer.start()
        with suppress(OSError, json.JSONDecodeError):  # on Windows a closed pipe is EINVAL
            for burst in range(1000):
                texts = [f"{writer}/{life}/{burst}/{n}" for n in range(chance.choice([1, 1, 10]))]
                calls = (modern_call("sequentialthinking", step(text, 2), text) for text in texts)
                host.send(b"".join(map(line, calls)))
                for _ in texts:
                    reply = host.read()
                    assert "warning" not in reply["result"]["structuredContent"]
                    acknowledged.append(reply["id"])
        killer.join()
        host.kill()
    return acknowledged


@pytest.mark.timeout(600)
def test_no_acknowledged_thought_is_lost_in_200_kills(project, storage):
    with ThreadPoolExecutor(WRITERS) as pool:
        acknowledged = [
            text for texts in pool.map(write_until_killed, range(WRITERS)) for text in texts
        ]
    stored = stored_texts(storage)
    assert len(acknowledged) > 200
    assert set(acknowledged) <= set(stored)
    assert len(stored) == len(set(stored))
    with closing(sqlite3.connect(storage / "thinkserver.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
