"""A file that the system gives no number is still there."""

import os
from contextlib import closing

import thinkserver
from thinkserver.stores.sqlite import file_set


def test_the_store_does_not_read_as_empty(storage, monkeypatch):
    def unnumbered(name, stat=file_set._stat):
        status = stat(name)
        return status and os.stat_result((status[0], 0, *status[2:]))

    with closing(thinkserver.ThinkingStore(storage_dir=storage, project="app")) as store:
        store.add(thought="Kept.", thought_number=1, total_thoughts=2, session_id="s")
        monkeypatch.setattr(file_set, "_stat", unnumbered)
        assert [it.thought for it in store.get_history(session_id="s").thoughts] == ["Kept."]
