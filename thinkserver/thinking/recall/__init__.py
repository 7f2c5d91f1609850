"""What an agent is told unasked.

**At a start** it gets the repository's latest decisions and unfinished sessions, a line each.
Those of sub-agents only fill up what room is left.

**After a compaction** it gets its own unfinished task whole, and its other sessions a line each. A
fork has its parent's sessions too. **On resuming,** its context still holds all that, so it hears
only of what others have done to its sessions since.

**With a prompt,** and when a session opens or concludes, it gets the earlier decision that is
clearly about the same thing. `related` says when one is.

Only what is still true is said: a replaced decision gives way to its newest successor, and a
retired one is never given. Each is said once for as long as the context holds it, in a line that
is marked as a note. Silence is better than a wrong guess.
"""
