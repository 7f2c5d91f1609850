"""Choose the sentences that say why, from a conversation, a commit or a record.

A sentence is weighed by its words, its heading, its place and its speaker. In a language whose
words are not known here, only its place counts. The weights were set on the model-labelled
cases that `make bench-reasons` plays, other than those that it holds out.
"""

from collections.abc import Iterable, Sequence, Set
from functools import lru_cache

from msgspec.structs import replace

from thinkserver.thinking.model.session import Reason
from thinkserver.thinking.model.thought import Speaker
from thinkserver.thinking.text import function_words, words
from thinkserver.thinking.text.patterns import deferred
from thinkserver.thinking.text.sentences import Sentence, sentences

LEAST_WEIGHT, LEAST_BESIDE = 2.0, 1.3
"""Of a sentence that gives a reason, and of one that is worth saying beside such a one."""
LONGEST = 330
_OPENING = 6
"""So many of a plan's sentences say what it is for."""

_CAUSE = deferred(
    r"\b(?:because|since(?! \d)|so that|otherwise|rather than|avoid\w*|prevent\w*|due to"
    r"|caus(?:e|es|ed|ing)|in order to|results? in|leads? to|led to|which (?:means|makes|is why)"
    r"|therefore|hence|thus|as (?:it|they|we)|^to \w+|^for \w+(?:ty|cy)|to (?:ensure|keep|allow)"
    r"|the (?:\w+ )?(?:issue|problem|bug|reason|goal|point) (?:is|was))\b"
    r"|\S so (?!far|much|many|on\b)|\b(?:safer|cleaner|simpler|cheaper|easier|worse)\b"
)
_TROUBLE = deferred(
    r"\b(?:fail\w*|br(?:eak\w*|oke\w*)|wrong\w*|incorrect\w*|invalid|miss(?:ing|ed|es)|never"
    r"|cannot|\w+n['\u2019]t|not|leak\w*|race|slow\w*|los[est]\w*|stale|silently|mismatch\w*|bugs?"
    r"|duplicat\w+|unnecessar\w+|redundant|confus\w+|crash\w*|hangs?|previously|no longer|would|too"
    r"|but|however|without|risk\w*|unsafe|expensive|ensur\w+|allows?|needs?|unused|only"
    r"|regress\w*|vulnerab\w+|problem\w*|currently|prior to|complex|hard to|nobody|instead"
    r"|better|faster|correctly|even (?:when|if|though)|while)\b"
)
_WISH = deferred(
    r"\b(?:don['\u2019]?t|do not|never|always|must|should\w*|want|prefer|rather|no need|stop"
    r"|instead|would be (?:nice|good|great)|expected)\b|^no\b"
)
_INQUIRY = deferred(
    r"(?:(?:but|and|so|ok)\W+)?(?:wh(?:at|y|ere|ich)|do(?:es)? |did |is |are ).*\?$"
)
_SAYS_WHY = deferred(
    r"(?i)\b(?:context|problems?|why|cause|motivation|background|rationale|reasons?|issues?|bugs?"
    r"|goal|overview|constraint)\b"
)
_SAYS_HOW = deferred(r"(?i)\b(?:test(?:s|ing)|test plan|verif\w+|files|steps?|checklist|usage)\b")
_WHAT_WAS_DONE = deferred(
    r"(?i)`[^`]+`(?: now | ?[-:\u2013\u2014] )"
    r"|(?:i(?:['\u2019]ve| have)? |also |now |successfully |this (?:pr |commit |change |patch )?)?"
    r"(?:add|updat|remov|creat|renam|mov|chang|replac|implement|fix|extract|refactor|delet|us|run"
    r"|introduc|address|modif|bump|clean|document|mak|extend|simplif|improv|drop|convert|split|set"
    r"|handl|test|cover|includ|support|show|verif|appl|pass|switch|follow)"
    r"(?:e|s|es|ed|y|ies|ied)?[ :-]"
)
_NO_NEWS = deferred(
    r"(?i)\b(?:tests?|lint\w*|checks?|builds?|ci)\b.{0,40}\b(?:pass\w*|green|succe\w+)\b"
    r"|^\W*(?:done|perfect|great|excellent|thanks?|good (?:catch|point|question)|you['\u2019]re"
    r"|you are|let me|here(?:['\u2019]s| is| are)|i['\u2019]ll|now let|would you|want me"
    r"|should i)\b.{0,60}$"
    r"|\bno functional change|\bpre-?existing (?:\w+ ){0,2}(?:fail|issue|error)|\bis complete\b"
    r"|\b(?:un|not )related to (?:my|this|these|our) |\blet me know\b"
    r"|\bimplement the following plan\b|\bread the full transcript\b"
)
_FOR_FILES = deferred(r"In((?:,?\s`[^`]+`)+):\s")
_ESCAPE = deferred(r"\\(?=[!-/:-@\[-`{-~])")
_REFERS_BACK = deferred(r"(?:This|That|It|These|They|Otherwise|Instead|So|But|However)\b")


def weighed(text: str, speaker: Speaker | None = None) -> list[Reason]:
    """Its sentences in their order, less those that are no news."""
    found = [it for it in sentences(text) if names_a_cause(it.text) or not _NO_NEWS.search(it.text)]
    if speaker == "person":
        found = [it for it in found if says_something(it.text)]
    else:
        found = [it for it in found if not it.text.endswith("?") and words.count(it.text) > 2]
    sections: dict[int, str] = {}
    for it in found:
        sections[it.section] = f"{sections.get(it.section, it.heading)} {it.text}"[:2000]
    is_known = function_words.is_english(" ".join(it.text for it in found))
    reasons: list[Reason] = []
    for place, it in enumerate(found):
        weight = _weight(it, place, speaker) if is_known else LEAST_WEIGHT + 1 / (1 + place)
        reason = Reason(it.text, round(weight, 2), speaker, sections[it.section])
        if reasons and it.follows and _REFERS_BACK.match(it.text):
            # Alone, it would not say what it is about.
            if len(both := f"{reasons[-1].text} {it.text}") <= LONGEST:
                reason = replace(reason, text=both, weight=max(reasons.pop().weight, reason.weight))
            else:
                reason = replace(reason, weight=reason.weight - 1)
        reasons.append(reason)
    return [it for it in reasons if len(it.text) <= LONGEST]


@lru_cache(maxsize=8)  # a decision is weighed when it is chosen, and again when it is worded
def in_message(text: str) -> tuple[Reason, ...]:
    """Of a commit. A paragraph that begins "In `path`:" speaks of those files alone."""
    general, particular = [], []
    for paragraph in text.split("\n\n"):
        if files := _FOR_FILES.match(paragraph):
            said = _ESCAPE.sub("", " ".join(paragraph[files.end() :].split())).replace("&lt;", "<")
            paths = tuple(files[1].replace("\n", " ").split("`")[1::2])
            particular += [replace(it, files=paths) for it in weighed(said)]
        else:
            general.append(paragraph)
    return (*weighed("\n\n".join(general)), *particular)


def _weight(sentence: Sentence, place: int, speaker: Speaker | None) -> float:
    text = sentence.text.lower()
    weight = 2.0 if names_a_cause(text) else 0.0
    weight += 0.7 * min(3, len(set(_TROUBLE.findall(text))))
    # What is written for the record opens with its problem.
    weight += (0.8 if speaker in ("person", "agent") else 1.5) / (1 + place)
    # A list mostly tells what was done, whatever its verbs.
    weight += -0.8 if _WHAT_WAS_DONE.match(text) else 0 if sentence.is_listed else 0.5
    if _SAYS_WHY.search(sentence.heading):
        weight += 2.2 if speaker == "plan" and place < _OPENING else 1.5
    elif _SAYS_HOW.search(sentence.heading):
        weight -= 1.5
    if speaker == "person":
        return weight - 1.5 if _INQUIRY.match(text) else weight + (2 if _WISH.search(text) else 0.5)
    return weight - 1.5 if words.count(text) < 6 else weight


def names_a_cause(text: str) -> bool:
    return bool(_CAUSE.search(text.lower()))


def says_something(prompt: str) -> bool:
    """Not so "yes, go ahead", which goes on with whatever is in hand."""
    subject = function_words.terms(prompt[:2000]).keys() - function_words.GO_AHEAD
    return len(subject) >= (1 if _WISH.search(prompt[:2000].lower()) else 2)


def best(reasons: Sequence[Reason], room: int, about: Set[str] = frozenset()) -> list[Reason]:
    """The weightiest that fit, the best first.

    Those that have the terms that it is `about` go first, and leave out those on other subjects.
    """
    shared = {it: _terms_in(f"{it.text} {it.context}", about) for it in reasons}
    common = set(about).intersection(*shared.values())

    def worth(reason: Reason) -> float:
        own = min(len(_terms_in(reason.text, about) - common), 2)
        around = min(len(_terms_in(reason.context, about) - common), 3)
        return reason.weight + 0.5 * own + around - len(reason.text) / LONGEST

    ranked = sorted(reasons, key=worth, reverse=True)
    # What was written for the record is all to the point, and what was said is mostly not.
    least = LEAST_BESIDE if ranked and ranked[0].speaker else 0
    ranked = [it for it in ranked if it.weight >= least] or ranked[:1]
    if any(len(shared[it]) > 1 for it in ranked if it.weight >= LEAST_WEIGHT):
        ranked = [it for it in ranked if shared[it] or it.speaker in ("person", "plan")]
    chosen: list[Reason] = []
    for reason in ranked:
        if len(reason.text) <= room and not _repeats(reason, chosen):
            chosen.append(reason)
            room -= len(reason.text) + 1
    return chosen


def gives_one(reasons: Iterable[Reason]) -> bool:
    return any(reason.weight >= LEAST_WEIGHT for reason in reasons)


def _terms_in(text: str, wanted: Set[str]) -> set[str]:
    return {it for it in words.document(text).split() if it in wanted} if wanted else set()


def _repeats(reason: Reason, others: Iterable[Reason]) -> bool:
    own = set(reason.text.lower().split())
    return any(len(own & set(it.text.lower().split())) > 0.7 * len(own) for it in others)
