"""A host's settings, as tests write and read them."""

import json

import msgspec

from tests.support import output


def setup(host, *flags, **options):
    return output("setup", host, "--yes", *flags, **options)


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, indent=2)
    path.write_bytes(text.encode())
    return path


def load(path):
    text = path.read_text("utf-8-sig")
    return msgspec.toml.decode(text) if path.suffix == ".toml" else json.loads(text)
