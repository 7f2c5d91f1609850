import json
import socket

import httpx
import pytest

from tests.needs import has
from tests.support import hello, run


@pytest.fixture
def serve(start):
    def serve_http(*flags, **options):
        """The server, once it answers, and a function from a token to the status that it gets."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        host = start("--http", port, *flags, version=None, **options)

        def status(token=None):
            headers = {"authorization": f"Bearer {token}"} if token else {}
            with httpx.Client(transport=httpx.HTTPTransport(retries=8), timeout=60) as client:
                url = f"http://127.0.0.1:{port}/mcp"
                return client.post(url, json=hello(), headers=headers).status_code

        status()
        return host, status

    return serve_http


@pytest.mark.parametrize("flags", [[], ["--memory"], ["--log-format", "json"]])
def test_a_token_is_made_kept_and_never_logged(serve, storage, flags):
    host, status = serve("--log-level", "debug", *flags)
    token = (storage / "http-token").read_text()
    assert [status(), status(token[:-1]), status(token)] == [401, 401, 200]
    assert not has("modes") or (storage / "http-token").stat().st_mode & 0o777 == 0o600
    host.process.terminate()
    host.process.wait()
    assert "http-token" in host.stderr()
    assert token not in host.stderr()
    if "json" in flags:
        events = [json.loads(line) for line in host.stderr().splitlines()]
        assert {"level": "warning", "token_file": str(storage / "http-token")}.items() <= next(
            event for event in events if "token_file" in event
        ).items()
    assert serve(*flags)[1](token) == 200


def test_no_token_is_made_where_the_user_chose(serve, storage):
    assert serve("--no-token")[1]() == 200
    assert serve(env={"THINKSERVER_TOKEN": "s3cret"})[1]("s3cret") == 200
    assert not (storage / "http-token").exists()


@pytest.mark.parametrize(
    ("flags", "token", "said"),
    [
        ([], "", "goes with --http"),
        (["--http", "0.0.0.0:0"], "", "open to the network"),
        (["--http", "0"], "s3cret", "THINKSERVER_TOKEN does not go with --no-token"),
    ],
)
def test_where_no_token_is_refused(project, flags, token, said):
    done = run("--no-token", *flags, env={"THINKSERVER_TOKEN": token})
    assert (done.returncode, said in done.stderr) == (2, True)


@pytest.mark.needs("modes")
@pytest.mark.parametrize(
    ("content", "mode", "said"),
    [("x" * 43, 0o644, "open to another account"), ("", 0o600, "holds no secret")],
)
def test_a_token_file_that_guards_nothing_stops_the_start(project, storage, content, mode, said):
    storage.mkdir()
    (storage / "http-token").write_text(content)
    (storage / "http-token").chmod(mode)
    done = run("--http", "0")
    assert (done.returncode, said in done.stderr) == (1, True)
