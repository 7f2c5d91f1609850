"""Start the command without paying for Python's start and the imports each time.

A parent that has imported the package forks, and the copy runs the installed script with the
descriptors, environment and folder that were asked for. It is a real child of the test, so pipes,
signals, limits and exit codes are as with `subprocess`. What a fork cannot give is started plainly.
"""

import _thread
import atexit
import ctypes
import gc
import json
import os
import pkgutil
import socket
import subprocess
import sys
import sysconfig
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

COMMAND = str(Path(sysconfig.get_path("scripts"), "thinkserver" + sysconfig.get_config_var("EXE")))

_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_", "SQLITE_")
_FORKABLE_OPTIONS = {"stdin", "stdout", "stderr", "cwd", "env", "encoding", "text"}
_PR_SET_CHILD_SUBREAPER = 36
_one_at_a_time = threading.Lock()


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


_PARENTS_ENVIRONMENT = _read_at_start(os.environ)


def spawn(command, **options):
    """Takes and returns what `subprocess.Popen` does."""
    can_fork = (
        sys.platform == "linux"
        and command[0] == COMMAND
        and Path("/proc/self/cwd").stat().st_nlink > 0  # a deleted folder can only be inherited
        and options.keys() <= _FORKABLE_OPTIONS
        and _read_at_start(options.get("env", os.environ)) == _PARENTS_ENVIRONMENT
    )
    return (_Forked if can_fork else subprocess.Popen)(command, **options)


class _Forked(subprocess.Popen):
    def _execute_child(self, command, *given):
        (cwd, env), pipes = given[4:6], given[9:15]
        streams = [pipes[0], pipes[3], pipes[5]]
        streams = [number if it == -1 else it for number, it in enumerate(streams)]
        environment = {name: os.fspath(value) for name, value in (env or os.environ).items()}
        request = [list(map(os.fspath, command)), str(Path(cwd or ".").resolve()), environment]
        prctl = ctypes.CDLL(None).prctl
        with _one_at_a_time:
            parent = _parent()
            prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # adopt the copy, and no other orphan
            socket.send_fds(parent, [json.dumps(request).encode()], streams)
            self.pid = int(parent.recv(32))
            prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        self._child_created = True
        self._close_pipe_fds(*pipes)


@cache
def _parent():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, __file__],
            stdin=theirs,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=_PARENTS_ENVIRONMENT,
        )
    atexit.register(process.communicate)
    atexit.register(ours.close)
    assert ours.recv(32), process.communicate()[1].decode()
    return ours


def _load():
    import thinkserver

    found = pkgutil.walk_packages(thinkserver.__path__, "thinkserver.")
    for name in ["structlog", *(it.name for it in found if it.name != "thinkserver.__main__")]:
        with suppress(ImportError):  # of an extra that is not installed
            import_module(name)
    gc.freeze()  # or each copy would visit, and so copy, every page


def _fork_on_request():
    """Returns in each copy. The parent ends when the tests hang up."""
    with socket.socket(fileno=os.dup(0)) as tests:
        tests.send(b"ready")
        while True:
            request, streams, *_ = socket.recv_fds(tests, 2**20, 3)
            if not request:
                os._exit(0)
            reading, writing = os.pipe()
            if not (go_between := os.fork()):
                if not (copy := os.fork()):
                    break
                os.write(writing, b"%d" % copy)
                os._exit(0)
            os.waitpid(go_between, 0)
            tests.send(os.read(reading, 32))
            for descriptor in (reading, writing, *streams):
                os.close(descriptor)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for descriptor in (reading, writing, *streams):
        os.close(descriptor)
    sys.argv, folder, environment = json.loads(request)
    os.chdir(folder)
    os.environ.update(environment)


def _run_script():
    """Taking the modules apart costs more than most commands, so a clean end is spared it."""
    try:
        exec(Path(COMMAND).read_bytes(), {"__name__": "__main__"})
    except SystemExit as end:
        if end.code not in (0, 1, 2) or _thread._count():
            raise
        atexit._run_exitfuncs()
        gc.collect()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(end.code)


if __name__ == "__main__":
    sys.path[0] = str(Path(COMMAND).parent)
    _load()
    _fork_on_request()
    _run_script()
