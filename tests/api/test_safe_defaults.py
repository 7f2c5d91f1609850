import pytest

import thinkserver
from tests.api.support import in_asyncio, stream_client
from tests.support import CASES, modern_call, text_of


@in_asyncio
async def test_a_read_only_identity_calls_only_tools_marked_read_only():
    server, called = thinkserver.create_server([]), []
    marks = {"drop": {"destructive": True}, "add": {"destructive": False}, "plain": {}}
    marks["look"] = {"read_only": True}
    for name, mark in marks.items():
        server.tool(name=name, description=name, **mark)(recorder(called, name))
    async with server.connect(identity=thinkserver.Identity("cy", read_only=True)) as connection:
        results = [await connection.call_tool(name) for name in marks]
    assert called == ["look"]
    assert [each["isError"] for each in results] == [True, True, True, False]
    assert "drop is not a read-only tool" in results[0]["content"][0]["text"]
    async with server.connect(identity=thinkserver.Identity("ann")) as connection:
        await connection.call_tool("drop")
    assert called == ["look", "drop"]


def recorder(called, name):
    async def tool() -> None:
        called.append(name)

    return tool


@pytest.mark.parametrize("on_disk", [True, False])
@in_asyncio
async def test_a_streams_file_tools_stay_in_the_exports_folder(storage, project, on_disk):
    server = thinkserver.create_server("stages", storage_dir=storage if on_disk else None)
    async with stream_client(server) as client:
        await client.exchange(modern_call("export_session", {"file_path": "a.json"}))
        for tool, path in [
            ("export_session", project / "b.json"),
            ("import_session", CASES / "import/pi-export.json"),
        ]:
            reply = await client.exchange(modern_call(tool, {"file_path": str(path)}))
            assert ("must lie inside" if on_disk else "files_root") in text_of(reply)
    server.close()
    assert list(project.parent.rglob("*.json")) == [storage / "exports/a.json"] * on_disk
