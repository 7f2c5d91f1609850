"""Install the issuer's packages and PostgreSQL, where they are missing."""

from conformance.interop import node
from tests.team.postgres import scratch_server

node.modules()
with scratch_server():
    pass
