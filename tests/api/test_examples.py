import re
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.timeout(600)  # with no cache, it reads every library that the examples import
@pytest.mark.needs("rust")
def test_strict_mypy_accepts_the_manuals_examples(tmp_path):
    page = (ROOT / "docs/embedding.md").read_text("utf-8")
    examples = []
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page, re.S)):
        examples.append(tmp_path / f"example_{number}.py")
        examples[-1].write_text(code, "utf-8")
    # As for a user, the package gives its types and is not itself checked.
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", *examples]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
