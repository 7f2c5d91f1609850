"""What an agent is told unasked.

**At a start** it gets the repository's latest decisions and unfinished sessions, a line each.
Those of sub-agents only fill up what room is left. **A sub-agent** starts with its parent's open
problem.

**After a compaction** it gets its own unfinished task whole, and its other sessions a line each. A
fork has its parent's sessions too. **On resuming,** its context still holds all that, so it hears
only of what others have done to its sessions since.

**With a prompt** or a failing command's output, it gets the decision whose words match clearly
better than any other's. A paste is also taken line by line. A session's id, an issue's number or
a lone rare identifier is enough, and a file attached with `@` brings the best decision on it. A
session that opens or concludes is matched by its words too. See `by_words` and `on_recording`.

Words find few follow-ups, and code finds most. So a prompt's scores are kept with the conversation,
and **when a file is read** it gets the best decision on that file, if that is as good as the
prompt's best anywhere. The prompt's words count again where they occur in the decision's own
lines. A read of a few lines, or of a short file, brings the decision that wrote a fair part of
them. A person's note on the file always comes. See `by_code`.

**When a file is edited** it gets the decision that wrote most of the old text, and **when a
command prints a diff,** up to three whose lines that takes out. The new lines become those of the
conversation's open session, or else of its turn: see `sources.conversations`.

Only what is still true is said. A decision that does not hold in this checkout comes only by its
words, and is marked so. A replaced one gives way to its newest successor, and a retired one is
never given. One that gives no reason comes only with a change of its lines.
Each is said once for as long as the context holds it, in a line that is marked as a
note, and a conversation is not told of its own sessions unless a compaction took them away.
Silence is better than a wrong guess.

The constants were set on three of the five groups of follow-ups that `make bench-recall` draws
from git's history, or on the older half of the conversations that `make bench-replay` plays.
"""
