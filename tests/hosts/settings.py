"""A host's settings, as tests write and read them."""

import json

import msgspec

from tests.support import output
from thinkserver.setup.editing import Draft, Note
from thinkserver.setup.hook_lists import HookLists, handlers

NOTES = ".thinkserver-setup.json"


def setup(host, *flags, **options):
    return output("setup", host, "--yes", *flags, **options)


def files(home):
    """The hosts' own, so without `setup`'s notes."""
    found = (it for it in home.rglob("*") if it.is_file() and it.name != NOTES)
    return {path: path.read_bytes() for path in found}


def planned(host, command=("thinkserver", "hook")):
    """A file with nothing but the host's hooks."""
    draft = Draft({}, Note())
    HookLists(host, list(host.hooks), list(command))(draft)
    return draft.document


def hooks_of(path):
    """Each event, matcher and handler."""
    items = ((event, it) for event, each in load(path).get("hooks", {}).items() for it in each)
    return [(event, item.get("matcher"), it) for event, item in items for it in handlers(item)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, indent=2)
    path.write_bytes(text.encode())
    return path


def load(path):
    text = path.read_text("utf-8-sig")
    return msgspec.toml.decode(text) if path.suffix == ".toml" else json.loads(text)
