import os

import pytest

from tests.support import git
from tests.thinking.test_recall import Agent


@pytest.fixture
def agent(project, storage):
    return lambda name=None, **scope: Agent(project, storage, name or os.urandom(4).hex(), **scope)


@pytest.fixture
def repository(project):
    git(project, "commit", "--allow-empty", "--message", "Start")
    return project
