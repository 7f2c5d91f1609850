"""`doctor` on a database that may only be read."""

import pytest

from tests.support import output, run
from tests.team.support import sql
from tests.team.test_hosted import role

pytestmark = pytest.mark.team


def test_a_role_that_may_only_select_is_no_failure(url, project):
    output("note", "Use Redis.", "--store", url)
    reader = role(url)
    assert "is writable and sound" in output("doctor", "--store", url)
    assert "can only be read" in output("doctor", "--store", reader)
    sql(url, f"REVOKE SELECT ON thinkserver.sessions FROM reader_{url.rpartition('/')[2]}")
    done = run("doctor", "--store", reader)
    assert (done.returncode, "permission denied" in done.stdout) == (1, True)
