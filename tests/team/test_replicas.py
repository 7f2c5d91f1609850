import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

import pytest

from tests.support import HANDSHAKE, MODERN, step
from tests.team.support import Client, connect, http, sql, until

pytestmark = pytest.mark.team

CLIENTS, STEPS, PROJECTS = 100, 8, 5


@pytest.mark.parametrize("version", [MODERN, HANDSHAKE])
def test_a_chain_survives_a_new_replica_for_each_request(replica, url, issuer, version):
    first, second = replica(url), replica(url)
    ann, bob = (Client(issuer.token(sub=name), version=version) for name in ("ann", "bob"))
    for number, server in enumerate([first, second, first, second], 1):
        ann.think(server, f"Ann {number}.", number)
        bob.think(second if server is first else first, f"Bob {number}.", number)
    second.kill()
    assert ann.think(first, "Ann 5.", 5)["thoughtHistoryLength"] == 5
    assert re.findall(r"#\d (\w+)", ann.text(first, "resume_thinking")) == ["Ann"] * 5


def test_a_subscriber_hears_another_replica_and_only_its_project(replica, url, issuer):
    first, second = replica(url), replica(url)
    alpha, beta = (Client(issuer.token(), project) for project in ("alpha", "beta"))
    uris = [f"thinkserver://sessions/{name}" for name in ("theirs", "ours", "last")]
    wanted = {"resourceSubscriptions": uris}
    with closing(HTTPConnection("127.0.0.1", first.port, timeout=60)) as stream:
        stream.request(
            "POST", alpha.path, *alpha.prepared("subscriptions/listen", notifications=wanted)
        )
        events = (json.loads(it[5:]) for it in stream.getresponse() if it.startswith(b"data:"))
        assert next(events)["method"].endswith("acknowledged")
        beta.think(second, sessionId="theirs")
        alpha.think(second, sessionId="ours")
        heard = (event["params"]["uri"] for event in events)
        assert next(heard) == uris[1]
        alpha.think(second, sessionId="last")
        assert next(uri for uri in heard if uri != uris[1]) == uris[2]


def test_healthz_follows_the_database_even_from_a_bad_start(replica, own_postgres, issuer):
    url, client = own_postgres.new_database(), Client(issuer.token(), version=HANDSHAKE)
    own_postgres.stop()
    server = replica(url)
    assert http(server.port, "/healthz")[::2] == (503, {"status": "failing", "database": "down"})
    assert client.post(server).status == 503
    own_postgres.start()
    client.think(server)
    assert client.think(replica(url), number=2)["thoughtHistoryLength"] == 2
    assert http(server.port, "/healthz")[::2] == (200, {"status": "ok", "database": "up"})
    own_postgres.stop()
    assert http(server.port, "/healthz").status == 503
    assert "not recorded" in str(client.result(server, "sequentialthinking", **step(number=3)))


def test_sigterm_finishes_what_is_in_flight(replica, url, issuer):
    server, client = replica(url), Client(issuer.token())
    client.think(server, "One.", sessionId="s")
    with ThreadPoolExecutor(1) as pool, connect(url) as db:
        with db.transaction():
            db.execute("SELECT FROM sessions FOR UPDATE")
            call = pool.submit(client.think, server, "Two.", 2, sessionId="s")
            until(lambda: sql(url, "SELECT pid FROM pg_locks WHERE NOT granted"))
            server.process.terminate()
            time.sleep(1)  # longer than a server on SQLite lets a call wait
        assert call.result()["thoughtHistoryLength"] == 2
    assert server.process.wait() == 143


def test_a_hundred_clients_lose_nothing_to_a_kill_and_a_restart(replica, own_postgres, issuer):
    url = own_postgres.new_database()
    servers, acknowledged, seen = [replica(url), replica(url)], [], []

    def call(client, chance, name, arguments):
        """As a client behind a load balancer would: again, until it is answered."""
        deadline = time.monotonic() + 150
        while time.monotonic() < deadline:
            with suppress(OSError, HTTPException, ValueError):
                response = client.post(chance.choice(servers), name, arguments)
                assert response.status in (200, 503), response
                if response.status == 200 and not response.body["result"]["isError"]:
                    return response.body["result"]["content"][0]["text"]
            time.sleep(chance.random())
        raise TimeoutError

    def work(index):
        project, chance = f"p{index % PROJECTS}", random.Random(index)
        token = issuer.token(f"think:write:{project}", sub=f"user{index}")
        client = Client(token, project, (MODERN, HANDSHAKE)[index % 2])
        for number in range(1, STEPS + 1):
            text = f"Shared words, mark{project} client{index} step{number}."
            seen.append((project, call(client, chance, "sequentialthinking", step(text, number))))
            acknowledged.append(text)
        for tool in (("search_thoughts", {"query": "shared words"}), ("resume_thinking", {})):
            seen.append((project, call(client, chance, *tool)))
        assert f"client{index} step{STEPS}." in call(client, chance, "resume_thinking", {})

    with ThreadPoolExecutor(CLIENTS) as pool:
        working = pool.map(work, range(CLIENTS))
        until(lambda: len(acknowledged) > CLIENTS * STEPS // 4)
        servers[0].kill()
        servers[0] = replica(url)
        until(lambda: len(acknowledged) > CLIENTS * STEPS // 2)
        own_postgres.stop()
        assert len(acknowledged) < CLIENTS * STEPS
        own_postgres.start()
        list(working)
    assert set(sql(url, "SELECT text FROM thoughts")) == set(acknowledged)
    marks = {(project, mark) for project, text in seen for mark in re.findall(r"mark(p\d)", text)}
    assert marks == {(f"p{number}",) * 2 for number in range(PROJECTS)}
