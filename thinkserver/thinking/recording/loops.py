"""Notice a model that goes round in circles: a few texts in turn, or one with a counter."""

from collections import deque

COMPARED_CHARACTERS = 4096
REMEMBERED = 18

# Going through shards or attempts by number is honest work for a while.
_SAME_TEXT_TIMES, _SAME_BUT_FOR_NUMBERS_TIMES = 3, 6


class LoopWatch:
    def __init__(self) -> None:
        self._texts: deque[int] = deque(maxlen=REMEMBERED)
        self._wordings: deque[int] = deque(maxlen=REMEMBERED)

    @property
    def is_empty(self) -> bool:
        return not self._texts

    def add(self, text: str) -> bool:
        """Whether this text has now come too often."""
        data = text[:COMPARED_CHARACTERS].encode()
        wording = data.translate(None, b"0123456789")
        self._texts.append(exact := hash(data))
        self._wordings.append(rough := hash(wording))
        if (times := self._wordings.count(rough)) < _SAME_TEXT_TIMES:
            return False
        if self._texts.count(exact) >= _SAME_TEXT_TIMES:
            return True
        # A number with a label, such as "Step 7", is not yet a sentence that repeats.
        return times >= _SAME_BUT_FOR_NUMBERS_TIMES and len(wording.split()) > 1
