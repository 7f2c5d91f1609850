import asyncio
import base64
import hmac
import json
import time
from contextlib import closing

import pytest

from tests.support import HANDSHAKE, make_repository, run, step
from tests.team.postgres import free_port
from tests.team.support import PUBLIC_URL, Client, Issuer, http, sql, until

pytestmark = pytest.mark.team

METADATA = "/.well-known/oauth-protected-resource/mcp"


class NoStorage:
    async def get_tokens(self):
        return None

    get_client_info = get_tokens

    async def set_tokens(self, _):
        pass

    set_client_info = set_tokens


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("discovers", [True, False])
@pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning")
def test_the_official_client_goes_from_401_to_a_thought(replica, url, issuer, mode, discovers):
    """One of its two flows takes scope and resource from us, and the other names its own."""
    import httpx2
    import mcp
    from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
    from mcp.client.oauth import ClientCredentialsAuth
    from mcp.client.streamable_http import streamable_http_client

    port = free_port()
    public_url = f"http://127.0.0.1:{port}/mcp"
    replica(url, "--public-url", public_url, port=port)
    endpoint, scopes = f"{public_url}/github.com/org/repo", ["think:write:github.com/org/repo"]
    known = {"issuer": issuer.url, "client_id": "two", "client_secret": "two"}
    if discovers:
        auth = ClientCredentialsOAuthProvider(endpoint, NoStorage(), **known)
    else:
        auth = ClientCredentialsAuth(endpoint, scopes=scopes, **known)

    async def think():
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False, timeout=60) as session,
            mcp.Client(streamable_http_client(endpoint, http_client=session), mode=mode) as client,
        ):
            assert not (await client.call_tool("sequentialthinking", step())).is_error

    asyncio.run(think())
    assert sql(url, "SELECT project || ' ' || author FROM sessions") == ["github.com/org/repo two"]


def test_the_challenge_leads_to_the_metadata(replica, url, issuer):
    server = replica(url)
    refusal = Client(None).post(server)
    assert (refusal.status, refusal.headers["www-authenticate"]) == (
        401,
        f'Bearer resource_metadata="https://think.example{METADATA}/alpha",'
        ' scope="think:write:alpha think:read:alpha"',
    )
    endpoints = {METADATA: "", METADATA.removesuffix("/mcp"): ""}
    endpoints |= {METADATA + it: it for it in ("/github.com/Org/Repo", "/alpha/", "/alpha")}
    for path, endpoint in endpoints.items():
        metadata = http(server.port, path).body
        assert metadata["resource"] == PUBLIC_URL + endpoint
        assert metadata["authorization_servers"] == [issuer.url]
    assert metadata["scopes_supported"] == ["think:write:alpha", "think:read:alpha"]


def resigned(token, algorithm):
    """The same claims and key id, with no signature or one from an empty secret."""

    def encoded(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    header, claims, _ = token.split(".")
    header = json.loads(base64.urlsafe_b64decode(f"{header}==")) | {"alg": algorithm}
    signed = f"{encoded(json.dumps(header).encode())}.{claims}"
    signature = b"" if algorithm == "none" else hmac.digest(b"", signed.encode(), "sha256")
    return f"{signed}.{encoded(signature)}"


def test_a_bad_token_reaches_nothing(replica, url, issuer):
    server, good = replica(url), issuer.token()
    Client(good).think(server, "A secret.")
    with closing(Issuer()) as other:
        foreign = other.token(iss=issuer.url)
    invalid = {
        "audience": issuer.token(aud="https://other.example/mcp"),
        "another project's audience": issuer.token(aud=f"{PUBLIC_URL}/beta"),
        "issuer": issuer.token(iss="https://other.example"),
        "key": foreign,
        "signature": f"{good.rpartition('.')[0]}.{foreign.rpartition('.')[2]}",
        "expired": issuer.token(exp=int(time.time()) - 1),
        "no expiry": issuer.token(exp=None),
        "not yet": issuer.token(nbf=int(time.time()) + 3600),
        "no user": issuer.token(sub=""),
        **{name: resigned(good, name) for name in ("none", "HS256", "ES256")},
        "no JWT": "é.é.é",
    }
    scopes = (
        "think:write:beta",
        "think:write:alph",
        "think:write:alpha/x",
        "think:write:",
        "other",
    )
    refusals = [(401, "invalid_token", *it) for it in invalid.items()]
    refusals += [(403, "insufficient_scope", it, issuer.token(it)) for it in scopes]
    for status, error, case, token in refusals:
        for call in (("sequentialthinking", step()), ("search_thoughts", {"query": "secret"})):
            response = Client(token).post(server, *call)
            assert response.status == status, case
            assert f'error="{error}", resource_metadata=' in response.headers["www-authenticate"]
    assert sql(url, "SELECT text FROM thoughts") == ["A secret."]
    assert not [it for it in ("A secret.", good, "Traceback") if it in server.log()]


def test_what_a_token_grants(replica, url, issuer):
    server = replica(url, "--oauth-claim", "groups", "--toolsets", "core,stages")
    writer = Client(issuer.token("openid", sub="ann", groups=["staff", "think:write:alpha"]))
    writer.think(server, "A finding.")
    reader = Client(issuer.token("think:read:*", sub="bob", aud=f"{PUBLIC_URL}/alpha"))
    assert "by ann" in reader.text(server, "search_thoughts", query="finding")
    assert "may only read" in str(reader.result(server, "sequentialthinking", **step()))
    refusal = writer.post(server, "export_session", {"file_path": "out.json"})
    assert "file tools are off" in str(refusal.body)
    for path in ("", "/etc/passwd", "../alpha", "host:/home/ann", "*", "a%22b"):
        assert Client(issuer.token(), path).post(server).status == 404, path


@pytest.mark.parametrize(
    ("claim", "held"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["think:write:alpha"]}}),
        ("access.think.example.roles", {"access": {"think.example": {"roles": "think:write:*"}}}),
    ],
)
def test_hosted_issuers_tokens_are_understood(replica, url, issuer, claim, held):
    server = replica(url, "--oauth-audience", "client-id", "--oauth-claim", claim)
    ahead = int(time.time()) + 30
    Client(issuer.token("openid", aud="client-id", nbf=ahead, **held)).think(server)
    assert Client(issuer.token(aud="other-id")).post(server).status == 401
    assert Client(issuer.token("openid", **dict.fromkeys(held, "x"))).post(server).status == 403


def test_a_key_needs_no_algorithm_and_a_token_no_key_id(replica, url):
    with closing(Issuer(algorithm=())) as first:
        assert "alg" not in http(first.port, "/jwks").body["keys"][0]
        server, old = replica(url, "--oauth-issuer", first.url), first.unnamed_token("PS384")
        Client(old).think(server)
    with closing(Issuer(first.port)) as second:
        Client(second.unnamed_token("RS256")).think(server)
        for token in (old, second.unnamed_token("PS384")):
            assert Client(token).post(server).status == 401


def test_each_call_is_logged_without_its_text(replica, url, issuer):
    server = replica(url, "--log-format", "json")
    ann, bob = Client(issuer.token(sub="ann")), Client(issuer.token("think:read:alpha", sub="bob"))
    ann.think(server, "A secret.")
    bob.text(server, "search_thoughts", query="secret")
    bob.post(server, "resume_thinking", {"sessionId": "secret"})
    bob.post(server, "A secret.")
    bob.path = "/mcp/beta"
    bob.post(server)
    until(lambda: "forbidden" in server.log())
    calls = [it for it in map(json.loads, server.log().splitlines()) if it["event"] == "call"]
    assert [(it["user"], it["project"], it.get("tool"), it["outcome"]) for it in calls] == [
        ("ann", "alpha", "sequentialthinking", "ok"),
        ("bob", "alpha", "search_thoughts", "ok"),
        ("bob", "alpha", "resume_thinking", "error"),
        ("bob", "alpha", "unknown", "error"),
        ("bob", "beta", None, "forbidden"),
    ]
    assert "secret" not in server.log()


def test_an_origins_endpoint_and_its_clones_see_each_other(replica, url, issuer, start, tmp_path):
    server = replica(url)
    host = start("--store", url, cwd=make_repository(tmp_path / "c", "git@github.com:Org/Repo.git"))
    host.decide("local", "Over stdio.")
    client = Client(issuer.token("think:write:github.com/org/repo"), "github.com/Org/Repo")
    client.think(server, "Over HTTP.")
    assert "Over stdio." in client.text(server, "resume_thinking", sessionId="local")
    assert "Over HTTP." in host.text("search_thoughts", query="http")


def test_keys_are_kept_and_follow_a_rotation(replica, url, issuer):
    with closing(Issuer()) as first:
        server, old = replica(url, "--oauth-issuer", first.url), Client(first.token())
        old.think(server)
    old.think(server)
    assert Client(issuer.token()).post(server).status == 503
    with closing(Issuer(first.port)) as second:
        Client(second.token()).think(server)
        assert old.post(server).status == 401


def test_an_http_session_is_its_users_alone_on_any_replica(replica, url, issuer):
    ann = Client(issuer.token(sub="ann"), version=HANDSHAKE)
    ann.think(replica(url))
    body, headers = ann.prepared("ping")
    as_bob = headers | {"authorization": f"Bearer {issuer.token(sub='bob')}"}
    other = replica(url).port
    attempts = (("/mcp/alpha", as_bob), ("/mcp/beta", headers), ("/mcp/alpha", headers))
    assert [http(other, path, body, sent).status for path, sent in attempts] == [404, 404, 200]


def test_each_user_has_a_rate_limit(replica, url, issuer):
    server = replica(url, "--rate-limit", 2)
    ann, bob = (Client(issuer.token(sub=name)) for name in ("ann", "bob"))
    responses = [client.post(server) for client in (ann, ann, ann, bob)]
    assert [response.status for response in responses] == [200, 200, 429, 200]
    assert 0 < int(responses[2].headers["retry-after"]) <= 30


@pytest.mark.parametrize("issuer_url", ["http://login.example", "https://a.example/?b", "login"])
def test_an_issuer_must_have_a_plain_secure_url(project, issuer_url):
    done = run("--http", "0", "--oauth-issuer", issuer_url, "--public-url", PUBLIC_URL)
    assert (done.returncode, "--oauth-issuer or --public-url" in done.stderr) == (2, True)
