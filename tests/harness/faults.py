"""Ways to give the sample server one fault."""

import copy
import functools
import json
import sys
import time

from tests.harness.sound_server import MODERN, RpcError
from tests.harness.working_server import WorkingServer

DROP = object()
# By name: the method to replace, its replacement, and the fewest revisions that show the fault.
FAULTS = {}


def overriding(name, method, revisions=(MODERN,)):
    """Register a server in which this function replaces a method, and is passed the original."""

    def register(function):
        def override(self, *arguments):
            original = functools.partial(getattr(WorkingServer, method), self)
            return function(self, original, *arguments)

        FAULTS[name] = (method, override, list(revisions))

    return register


def on_message(name, trigger, action, revisions=(MODERN,)):
    """Register a server that does `action(server, request, reply)` in place of replying."""

    @overriding(name, "answer", revisions)
    def answer(server, original, request):
        reply = copy.deepcopy(original(request))
        return action(server, request, reply) if trigger in json.dumps(request) else reply


def setting(path, value):
    """Change one field of a reply, if the reply has the object that holds it."""

    def action(_server, _request, reply):
        *parents, last = (int(key) if key.isdigit() else key for key in path.split(" "))
        try:
            holder = functools.reduce(lambda node, key: node[key], parents, reply)
            if value is DROP:
                del holder[last]
            else:
                holder[last] = value
        except (KeyError, IndexError, TypeError):
            pass
        return reply

    return action


def replying(**outcome):
    return lambda _server, request, _reply: {"jsonrpc": "2.0", "id": request.get("id"), **outcome}


def refusing(code):
    return replying(error=RpcError(code).error)


def also_writing(line):
    def action(server, _request, reply):
        server.write(line + b"\n")
        return reply

    return action


def also_sending(**message):
    return also_writing(json.dumps({"jsonrpc": "2.0", **message}).encode())


def exiting(*_):
    sys.exit("giving up")


def hanging(*_):
    time.sleep(600)


def flooding(data):
    def action(server, *_):
        while True:
            server.write(data * 1000)

    return action


def answering_twice(server, _request, reply):
    server.emit(reply)
    return reply


def with_id(convert):
    return lambda _server, request, reply: reply and reply | {"id": convert(request["id"])}
