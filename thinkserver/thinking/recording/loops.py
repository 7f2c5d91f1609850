"""Notice a model that goes round in circles: a few texts in turn, or one with a counter."""

from binascii import crc32

import msgspec

COMPARED_CHARACTERS = 4096
REMEMBERED = 18

# Going through shards or attempts by number is honest work for a while.
_SAME_TEXT_TIMES, _SAME_BUT_FOR_NUMBERS_TIMES = 3, 6


class RecentTexts(msgspec.Struct, frozen=True, array_like=True):
    """Checksums of the latest thoughts: as they were, and without their digits."""

    exact: list[int] = []
    rough: list[int] = []
    repeats: bool = False
    """The last of them has come too often."""

    def after(self, text: str) -> "RecentTexts":
        data = text[:COMPARED_CHARACTERS].encode()
        wording = data.translate(None, b"0123456789")
        exact = [*self.exact[1 - REMEMBERED :], crc32(data)]
        rough = [*self.rough[1 - REMEMBERED :], crc32(wording)]
        repeats = exact.count(exact[-1]) >= _SAME_TEXT_TIMES or (
            # A number with a label, such as "Step 7", is not yet a sentence that repeats.
            rough.count(rough[-1]) >= _SAME_BUT_FOR_NUMBERS_TIMES and len(wording.split()) > 1
        )
        return RecentTexts(exact, rough, repeats)
