from contextlib import ExitStack, closing

import pytest

from tests.team.postgres import scratch_server
from tests.team.support import PUBLIC_URL, Issuer, Replica


@pytest.fixture
def own_postgres():
    """For a test that stops it."""
    with scratch_server() as server:
        yield server


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="session")
def issuer():
    with closing(Issuer()) as started:
        yield started


@pytest.fixture
def replica(project, issuer):
    """Starts replicas with a login, and sees to it that none outlives the test."""
    with ExitStack() as stack:

        def start(url, *flags, port=None):
            login = ("--oauth-issuer", issuer.url, "--public-url", PUBLIC_URL)
            started = Replica("--store", url, *login, *flags, port=port)
            return stack.enter_context(closing(started))

        yield start
