"""What still stands."""

from thinkserver.thinking.model.store import Revision
from thinkserver.thinking.model.thought import Thought, side_branch


def supersedes(revision: Revision, revised: Thought) -> bool:
    branch = side_branch(revision.branch)
    return branch in (None, revised.side_branch) or revision.branch_status == "adopted"
