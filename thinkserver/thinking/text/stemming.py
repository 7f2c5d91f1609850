"""Martin Porter's rules for English endings, so that every engine finds the same words."""

# For each step in turn: the syllables that must stay, and each ending with what takes its place.
_RULES = (
    (
        1,
        "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e"
        " ousli>ous ization>ize ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous"
        " aliti>al iviti>ive biliti>ble logi>log",
    ),
    (1, "icate>ic ative> alize>al iciti>ic ical>ic ful> ness>"),
    (
        2,
        "al> ance> ence> er> ic> able> ible> ant> ement> ment> ent> sion>s tion>t ou> ism> ate>"
        " iti> ous> ive> ize>",
    ),
)
_TABLES = [(least, dict(rule.split(">") for rule in rules.split())) for least, rules in _RULES]
_STEPS = [(tuple(table), table, least) for least, table in _TABLES]
_SHAPES = bytes.maketrans(b"aeiou" + b"bcdfghjklmnpqrstvwxz", b"v" * 5 + b"c" * 20)


def stem(word: str) -> str:
    """`word` is in lower case. Any but a plain English one comes back as it is."""
    if not (2 < len(word) < 40 and word.isascii() and word.isalpha()):
        return word
    word = _without_inflection(word)
    for endings, table, least in _STEPS:
        if word.endswith(endings):
            ending = next(ending for ending in endings if word.endswith(ending))
            kept = ending[0] if ending in ("sion", "tion") else ""
            if _syllables(word[: -len(ending)] + kept) >= least:
                word = word[: -len(ending)] + table[ending]
    if word.endswith("e"):
        syllables = _syllables(word[:-1])
        word = word[:-1] if syllables > 1 or (syllables and not _ends_short(word[:-1])) else word
    return word[:-1] if word.endswith("ll") and _syllables(word) > 1 else word


def _without_inflection(word: str) -> str:
    if word.endswith(("sses", "ies")):
        word = word[:-2]
    elif word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if word.endswith("eed"):
        word = word[:-1] if _syllables(word[:-3]) else word
    elif word.endswith(("ed", "ing")):
        root = word[:-3] if word.endswith("ing") else word[:-2]
        word = _mended(root) if b"v" in _shape(root) else word
    return word[:-1] + "i" if word.endswith("y") and b"v" in _shape(word[:-1]) else word


def _mended(root: str) -> str:
    """What is left without -ed or -ing, as the plain verb is spelt."""
    if root.endswith(("at", "bl", "iz")):
        return root + "e"
    if root[-2:] == root[-1] * 2 and root[-1] not in "aeioulsz":
        return root[:-1]
    return root + "e" if _syllables(root) == 1 and _ends_short(root) else root


def _shape(word: str) -> bytes:
    """A `v` for each vowel and a `c` for each consonant. After a consonant, y is a vowel."""
    return word.encode().translate(_SHAPES).replace(b"cy", b"cv").replace(b"y", b"c")


def _syllables(word: str) -> int:
    return _shape(word).count(b"vc")


def _ends_short(word: str) -> bool:
    return _shape(word).endswith(b"cvc") and word[-1] not in "wxy"
