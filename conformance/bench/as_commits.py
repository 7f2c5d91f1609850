"""Store decisions the way `thinkserver import --from git` gets them."""

import subprocess
from collections import defaultdict
from pathlib import Path

from conformance.bench.follow_ups import PADDING, Decision
from conformance.client import THINKSERVER


def store(decisions: list[Decision], project: Path, storage: Path) -> dict[str, str]:
    """Each is a commit that appends its lines. Returns their short hashes by their names."""

    def git(*arguments: str, stdin: bytes = b"") -> str:
        return subprocess.check_output(["git", *arguments], cwd=project, input=stdin).decode()

    def data(text: str) -> bytes:
        return b"data %d\n%s\n" % (len(text.encode()), text.encode())

    texts, stream = defaultdict[str, str](lambda: PADDING), []
    for number, decision in enumerate(decisions):
        stream += [
            b"commit refs/heads/decisions\n",
            b"committer bench <bench@example.invalid> %d +0000\n" % (1_700_000_000 + number),
            data("\n\n".join([decision.title, *decision.thoughts])),
        ]
        for path in decision.files:
            texts[path] += decision.wrote.get(path) or "\n"
            stream += [f"M 100644 inline {path}\n".encode(), data(texts[path])]
    git("fast-import", "--quiet", stdin=b"".join(stream))
    git("checkout", "--quiet", "decisions")
    following = [THINKSERVER, "import", "--from", "git", "--storage-dir", str(storage)]
    subprocess.run(following, cwd=project, check=True, capture_output=True)
    hashes = git("log", "--reverse", "--format=%h").split()
    return dict(zip((decision.name for decision in decisions), hashes, strict=True))
