"""A turn that changed files leaves a decision, with no call of ours by the model.

What is said passes through the chooser at once, and only the best few sentences wait. When a turn
has written files, they become a decision with its lines. A session in which the model took steps
has the lines instead. A turn with no reason of its own, such as "fix the lint", adds its lines to
the last decision. Live hooks and past transcripts both come here.
"""

import os
import re
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model.session import About, Contents, Reason, Session
from thinkserver.thinking.model.thought import Speaker, Thought
from thinkserver.thinking.recording import edits, standing, writing
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.text import reasons, sentences
from thinkserver.thinking.text.fingerprints import Change, digest, less_moves
from thinkserver.thinking.text.masking import MASK, mask
from thinkserver.thinking.text.wording import clip_at_word, label, visible

_MOST_REASONS, _ROOM = 7, 1100
"""With its opening sentence and its title, a decision has at most about 1,500 characters."""
_LONGEST_TITLE = 80
_LONGEST_TYPED, _AT_EACH_END = 2000, 2
"""A longer prompt is mostly a paste, so only the sentences at its ends are the person's."""
_FADING = 1.0
"""What a sentence loses each time that a prompt brings up something else."""
_AFTER_A_SECRETS_NAME = (
    r"(?i)(\b(?:pass(?:word|phrase|wd)|secret|token|key|pin) +)(?=\S{0,40}[\d&@#$%^*])\S{6,}"
)
_PLAN_AS_PROMPT = "Implement the following plan:"
_REPLY = r"(?i)(?:yes|no)[,.!]"
_PLANS_TITLE = r"(?mi)^# +(?:(?:implementation )?plan\b\W*)?(\w.*)"


class Said(msgspec.Struct, frozen=True, omit_defaults=True):
    """What waits for the next decision. It is masked, and is stored as JSON."""

    reasons: list[Reason] = []
    """In the order in which they were said."""
    request: Reason | None = None
    summary: Reason | None = None
    """How the last answer began."""
    title: str | None = None
    """A plan's."""
    offered: "Said | None" = None
    """A plan that awaits its verdict."""
    is_carried: bool = False
    """It is a plan from before the context was cleared, and no prompt has come since."""

    def after_prompt(self, text: str) -> "Said":
        if text.startswith(_PLAN_AS_PROMPT):
            return Said().after_plan(text)
        said = replace(self, offered=None, is_carried=False)
        is_reply = self.request and re.match(_REPLY, text)
        goes_on = is_reply or (self.is_carried and "plan" in text.lower())
        if goes_on or not reasons.says_something(text):
            return said.after(text, "person")
        faded = [replace(it, weight=it.weight - _FADING) for it in said.reasons]
        faded = [it for it in faded if it.weight >= reasons.LEAST_WEIGHT]
        own = _weighed(text, "person")
        request = next(iter(own), None)
        return Said([] if self.is_carried else faded, request)._with(own)

    def after_plan(self, text: str) -> "Said":
        found = re.search(_PLANS_TITLE, _fit_to_keep(text[:_LONGEST_TYPED]))
        title = found and clip_at_word(found[1].strip(), _LONGEST_TITLE)
        own = _weighed(text, "plan")
        request = own[0] if own else self.request
        return replace(self, request=request, title=title, offered=None)._with(own)

    def after_choice(self, question: str, answer: str) -> "Said":
        text = _fit_to_keep(f"{question.strip()} {answer.strip()}")
        if len(text) > reasons.LONGEST or "\n" in text:
            return self.after(answer, "person")
        return self._with([Reason(text, reasons.LEAST_WEIGHT + 1, "person")])

    def after(self, text: str, speaker: Speaker) -> "Said":
        own = _weighed(text, speaker)
        is_summary = own and speaker == "agent"
        return replace(self, summary=own[0] if is_summary else self.summary)._with(own)

    def after_clearing(self) -> "Said":
        """A plan outlives that. Claude Code clears the context as a way of approving one."""
        plan = self.offered or self
        kept = [it for it in plan.reasons if it.speaker == "plan"]
        return Said(kept, title=plan.title, is_carried=bool(kept or plan.title))

    def for_a_team(self) -> "Said":
        """The person's own words never go there."""
        others = [it for it in self.reasons if it.speaker != "person"]
        return Said(others, summary=self.summary, title=self.title)

    def _with(self, new: list[Reason]) -> "Said":
        pool = [it for it in (*self.reasons, *new) if it.weight >= reasons.LEAST_BESIDE]
        kept = reasons.best(pool, _ROOM)[:_MOST_REASONS]
        return replace(self, reasons=[it for it in dict.fromkeys(pool) if it in kept])


def _fit_to_keep(text: str) -> str:
    """Nobody asked for this to be stored, so what may be a secret goes too."""

    def unless_words(found: re.Match[str]) -> str:
        in_words = sum(map(len, re.findall("[a-z]{3,}", found[0])))
        return found[0] if found[0].isupper() or 2 * in_words > len(found[0]) else MASK

    text = re.sub(_AFTER_A_SECRETS_NAME, rf"\1{MASK}", visible(mask(text)))
    return re.sub(r"[A-Za-z0-9/+_=]{20,}", unless_words, text)


def _weighed(text: str, speaker: Speaker) -> list[Reason]:
    found = reasons.weighed(_fit_to_keep(text[: 2 * sentences.READ_CHARACTERS]), speaker)
    if speaker == "person" and len(text) > _LONGEST_TYPED:
        is_whole = len(text) <= sentences.READ_CHARACTERS
        found = found[:_AT_EACH_END] + (found[_AT_EACH_END:][-_AT_EACH_END:] if is_whole else [])
    return [replace(it, context="") for it in found]


def put_turn(
    edit: Edit,
    said: Said,
    changes: Mapping[str, Change],
    last: Session | None,
    about: About,
    *,
    is_shared: bool,
    at: str = "",
) -> Session:
    """Returns the session that has the lines. `last` is the conversation's latest.

    `at` is the time of a turn that lies in the past.
    """
    key = edit.scope.conversation_key
    assert key is not None
    owner = last if last and _goes_on_with(edit, last, said, changes) else None
    if owner is None:
        about = replace(about, title=said.title, author=edit.scope.user)
        contents = _contents(said.for_a_team() if is_shared else said, changes, about, at)
        address = edit.free_address(edit.scope.project.name, f"s-{os.urandom(4).hex()}")
        begun_by = {"owner": "", "conversation": key.id, "origin": contents.origin}
        tail = writing.begin(edit, address, contents.about, None, **begun_by)
        owner = writing.put(edit, tail, contents, {})
        edit.writer.visit(key, tail.key)
        if at:
            writing.backdate(edit, tail, at)
        if last and _overrules(edit, last, said, changes):
            standing.link(edit.writer, last.link_end, owner.link_end)
    return give(edit, owner, changes)


def give(edit: Edit, session: Session, changes: Mapping[str, Change]) -> Session:
    for path, change in less_moves(changes).items():
        edits.record(edit.writer, edits.FileEdit(session.token, path, change))
    return session


def live_since(conversation: str) -> str:
    """An alias, which stands for the time from which hooks have captured that conversation."""
    return f"live:{digest(conversation)}"


def _goes_on_with(edit: Edit, last: Session, said: Said, changes: Mapping[str, Change]) -> bool:
    if reasons.gives_one(said.reasons) or said.title or last.state in ("retired", "replaced"):
        return False
    return not said.request or any(it.path in changes for it in edit.reader.mentions(last.key))


def _overrules(edit: Edit, last: Session, said: Said, changes: Mapping[str, Change]) -> bool:
    """The person gave a reason, and most of what the last decision wrote was then taken out."""
    written = edit.reader.lines(last.key)
    gone = sum(len(written[path] & changes[path].removed) for path in written if path in changes)
    is_persons = reasons.gives_one(it for it in said.reasons if it.speaker == "person")
    return is_persons and 0 < sum(map(len, written.values())) <= 2 * gone


def _contents(said: Said, changes: Mapping[str, Change], about: About, at: str) -> Contents:
    """It opens with what was asked for, and concludes with the best of the rest.

    The thoughts' numbers keep the order in which they were said.
    """
    summary = None if said.request and reasons.gives_one(said.reasons) else said.summary
    told = list({it.text: it for it in (said.request, *said.reasons, summary) if it}.values())
    told = told or [Reason(f"Changed {label(min(changes), 200)}, with no reason given.", 0)]
    thoughts = [
        Thought(
            it.text,
            number,
            len(told),
            next_needed=True,
            speaker=it.speaker,
            weight=it.weight,
            timestamp=at,
        )
        for number, it in enumerate(told, 1)
    ]
    after_title = thoughts if said.title else thoughts[1:] or thoughts
    thoughts.remove(last := max(after_title, key=lambda it: it.weight or 0))
    thoughts.append(replace(last, next_needed=False))
    return Contents(thoughts, about, tuple(changes)[: edits.MOST_FILES], origin="conversation")
