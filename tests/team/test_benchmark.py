"""`make bench-team` writes to the tables itself, so it has to keep up with the schema."""

import pytest

from tests.team.support import sql

pytestmark = pytest.mark.team


def test_the_benchmark_fills_a_sound_store(start, url):
    from conformance.bench import team  # which needs the team extra

    team.fill(url, 20_000)
    start("--store", url, "--project", team.PROJECT).think()
    assert sql(url, "SELECT count(DISTINCT token) FROM sessions") == [1001]
    assert sql(url, "SELECT sum(last) FROM sessions") == [20_001]
    indexed = "SELECT thoughts - (SELECT sum(last) FROM indexed_sessions) FROM indexed_repositories"
    assert sql(url, indexed) == [0]
