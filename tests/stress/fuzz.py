"""Coverage-guided fuzzing, outside CI: python -m tests.stress.fuzz TARGET [libFuzzer options]

Needs atheris. Keep each finding as a test beside the code that it concerns.
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

from tests.support import CASES, hello, line, modern_call, recording

with atheris.instrument_imports(include=["thinkserver"]):
    from thinkserver.app import assemble
    from thinkserver.log import Log
    from thinkserver.thinking.model.errors import InvalidInputError
    from thinkserver.thinking.model.project import Project
    from thinkserver.thinking.transfer import exporting, importing
    from thinkserver.toolsets.options import Options, choose_toolsets
    from thinkserver.transports.blocking import BlockingServer
    from thinkserver.views import html, markdown, mermaid, text
    from thinkserver.wire.framing import FrameReader

SCRATCH = tempfile.TemporaryDirectory()


class StrictLog(Log):
    def exception(self, event, **fields):
        raise SystemError(event) from sys.exc_info()[1]


def new_app():
    root = Path(SCRATCH.name, "files")
    return assemble(
        Options(toolsets=choose_toolsets("all"), project=Project("p"), files_root=root), StrictLog()
    )


def read_frames(pieces):
    reader = FrameReader(200)
    return [frame for piece in (*pieces, b"") for frame in reader.feed(piece)]


def serve(data):
    """No input may crash a handler, or make a reply that is not JSON."""
    app, written, pieces = new_app(), [], iter([line(hello("2025-03-26")), data or b"\n", b""])
    BlockingServer(app.catalog, written.append).serve(pieces.__next__)
    for frame in FrameReader().feed(b"".join(written)):
        json.loads(frame.body, parse_int=str)


def frames(data):
    assert read_frames(data[at : at + 7] for at in range(0, len(data), 7)) == read_frames(
        [data] if data else []
    )
    serve(data)


def arguments(data):
    name, _, sent = data.replace(b"\n", b" ").partition(b" ")
    serve(line(modern_call(name.decode("latin-1"), "<>")).replace(b'"<>"', sent))


def importer(data):
    journal = new_app().journal
    with suppress(InvalidInputError):
        journal.replace("s", importing.parse(data).contents)
    if found := journal.contents("s"):
        assert importing.parse(exporting.export("s", found)).contents == found[1]
        assert len(journal.resume("s", 400)) <= 400
        for view in (html, markdown, mermaid, text):
            view.render(journal.transcript("s"))


def seeds(target):
    if target is importer:
        return [
            path.read_bytes() for path in [*CASES.glob("import/*"), *CASES.glob("format-1/*.json")]
        ]
    calls = [(case["tool"], case["arguments"]) for case in recording("planning.jsonl")[1]]
    staged = {"stage": "Analysis", "topic": "t", "query": "q", "file_path": "f", "tags": ["a"]}
    calls += [
        (name, calls[0][1] | staged | {"session_id": "s"}) for name in new_app().catalog.tools
    ]
    if target is arguments:
        return [f"{name} {json.dumps(sent)}".encode() for name, sent in calls]
    lines = [line(modern_call(*call)) for call in calls]
    return lines + [
        b"Content-Length: %d\r\n\r\n[%b]" % (len(each) + 2, each) for each in lines[-13:]
    ]


if __name__ == "__main__":
    chosen = {each.__name__: each for each in (frames, arguments, importer)}[sys.argv[1]]
    for index, seed in enumerate(seeds(chosen)):
        Path(SCRATCH.name, str(index)).write_bytes(seed)
    atheris.Setup([sys.argv[0], *sys.argv[2:], SCRATCH.name], chosen)
    atheris.Fuzz()
