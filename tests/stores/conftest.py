import pytest

from thinkserver.stores.sqlite.file_store import FileStore
from thinkserver.stores.sqlite.memory_store import MemoryStore


@pytest.fixture(params=["file", "memory", pytest.param("postgres", marks=pytest.mark.team)])
def new_store(request, tmp_path):
    """Makes empty stores of one engine, and closes them after the test."""
    made = []

    def in_postgres():
        from thinkserver.stores.postgres.store import PostgresStore  # needs the team extra

        return PostgresStore(request.getfixturevalue("postgres").new_database())

    def make():
        engines = {
            "file": lambda: FileStore(tmp_path / f"store-{len(made)}"),
            "memory": MemoryStore,
            "postgres": in_postgres,
        }
        made.append(engines[request.param]())
        return made[-1]

    make.has_trash = request.param != "memory"
    yield make
    for store in made:
        store.close()
