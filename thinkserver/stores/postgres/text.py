"""Keep any text in PostgreSQL, which takes no NUL character and indexes only short values."""

import re
from hashlib import blake2b

import msgspec
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Dumper, Loader
from psycopg.postgres import adapters, types

# U+0001 is the escape. These pairs sort as the characters that they stand for do.
_ESCAPED = {b"\1\1": b"\0", b"\1\2": b"\1"}


class _TextDumper(Dumper):
    oid = types["text"].oid

    def dump(self, obj: str) -> bytes:
        return obj.encode().replace(b"\1", b"\1\2").replace(b"\0", b"\1\1")


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        stored = bytes(data)
        if b"\1" in stored:
            stored = re.sub(b"\1[\1\2]", lambda pair: _ESCAPED[pair[0]], stored)
        return stored.decode()


ADAPTERS = AdaptersMap(adapters)
"""With these, every text is escaped on its way in, and restored on its way out."""
ADAPTERS.register_dumper(str, _TextDumper)
ADAPTERS.register_loader("text", _TextLoader)


def digest(*names: str) -> bytes:
    """Stands for the names in an index, where an entry may have at most 2,704 bytes."""
    return blake2b(msgspec.json.encode(names), digest_size=16).digest()


def digest_if_any(name: str | None) -> bytes | None:
    return None if name is None else digest(name)
