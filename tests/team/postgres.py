"""A scratch PostgreSQL server on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

PASSWORD = "correct-horse-battery"

_PRIVATE_INSTALL = Path(__file__).parents[2] / ".postgres"
_USER = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses to run as root


class Server:
    def __init__(self, folder: Path, *, syncs: bool) -> None:
        self.port = free_port()
        self._folder = folder
        self._syncs = syncs
        self._programs = _programs(folder)
        self._numbers = count(1)
        (folder / "password").write_text(PASSWORD)
        if _USER:
            for path in (folder, folder / "password"):
                shutil.chown(path, _USER)
        login = ["--username=think", "--pwfile=password", "--auth=password"]
        self.run("initdb", "--no-sync", "--encoding=UTF8", "--locale=C", *login, "data")

    def start(self) -> None:
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        options += "" if self._syncs else " -c fsync=off"
        self.run("pg_ctl", "start", "--wait", "-D", "data", "-l", "log", "-o", options)

    def stop(self) -> None:
        """As abruptly as a crash: the next start has to recover."""
        self.run("pg_ctl", "stop", "--wait", "-D", "data", "--mode=immediate")

    def log(self) -> str:
        return (self._folder / "log").read_text()

    def url(self, database: str) -> str:
        return f"postgresql://think:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options: str = "") -> str:
        """The URL of an empty one. `options` go to CREATE DATABASE."""
        name = f"scratch{next(self._numbers)}"
        self.run("psql", "-X", "-c", f"CREATE DATABASE {name} {options}", self.url("postgres"))
        return self.url(name)

    def drop_database(self, url: str) -> None:
        statement = f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)"
        self.run("psql", "-X", "-c", statement, self.url("postgres"))

    def load(self, url: str, dump: str) -> None:
        (self._folder / "dump.sql").write_text(dump, "utf-8")
        self.run("psql", "-X", "--set=ON_ERROR_STOP=1", "--file=dump.sql", url)

    def run(self, program: str, *arguments: str) -> None:
        """One of PostgreSQL's own programs, in the server's folder."""
        done = subprocess.run(
            [self._programs / program, *arguments],
            cwd=self._folder,
            env={"PATH": os.defpath, "LC_ALL": "C"},
            user=_USER,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")


@contextmanager
def scratch_server(*, syncs: bool = True) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Server(Path(folder), syncs=syncs)
        server.start()
        try:
            yield server
        finally:
            if Path(folder, "data", "postmaster.pid").exists():
                server.stop()


@contextmanager
def pooler(url: str, connections: int) -> Iterator[str]:
    """The URL of that database behind PgBouncer, which lends a connection for each transaction."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        raise RuntimeError("This needs pgbouncer on PATH. On Debian: apt-get install pgbouncer")
    direct, port = urlsplit(url).port, free_port()
    with tempfile.TemporaryDirectory(prefix="pgbouncer-") as folder:
        Path(folder, "users").write_text(f'"think" "{PASSWORD}"\n')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={direct}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\nlogfile = log\npool_mode = transaction\n"
            f"default_pool_size = {connections}\nserver_round_robin = 1\n"
        )
        if _USER:
            shutil.chown(folder, _USER)
        with subprocess.Popen([program, "--quiet", "ini"], cwd=folder, user=_USER) as process:
            try:
                log = Path(folder, "log")
                while not (log.exists() and "listening on" in log.read_text()):
                    if process.poll() is not None:
                        raise RuntimeError("pgbouncer did not start")
                    time.sleep(0.01)
                yield url.replace(f":{direct}/", f":{port}/")
            finally:
                process.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _programs(scratch: Path) -> Path:
    """From PATH, else from where Debian puts them, else from conda-forge."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if initdb := shutil.which("initdb") or (debian and debian[-1]):
        return Path(initdb).resolve().parent
    # Another user may not be able to reach into root's checkout.
    prefix = scratch / "install" if _USER else _PRIVATE_INSTALL
    if not (prefix / "bin" / "initdb").exists():
        if not shutil.which("micromamba"):
            raise RuntimeError("This needs PostgreSQL's initdb on PATH, or micromamba to get it.")
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
        subprocess.run([*create, "--channel", "conda-forge", "postgresql"], check=True)
    return prefix / "bin"
