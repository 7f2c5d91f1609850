"""What to say at each moment, and what to keep of it. The rules are in this package's docstring."""

from collections.abc import Iterable, Sequence, Set
from itertools import islice

from msgspec.structs import replace

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.model.store import ConversationKey, WordIndex, Writer
from thinkserver.thinking.projects import source
from thinkserver.thinking.reading import summary
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recall import lines, listener, starting
from thinkserver.thinking.recall.answer import Answer, has_others
from thinkserver.thinking.recall.listener import Listener
from thinkserver.thinking.recall.moment import Moment, Recalled
from thinkserver.thinking.recording import edits
from thinkserver.thinking.recording.conversation import ConnectionState
from thinkserver.thinking.text import fingerprints, reasons
from thinkserver.thinking.text.function_words import terms_of

_MOST_AT_ONCE, _MOST_IN_A_DIFF = 3, 50
_MOST_BEFORE_READS_END = 2
"""Once a conversation has been told of so many, only its edits and its prompts bring more."""
_NO_CONVERSATION = ConversationKey("", "")
"""An app may ask about a prompt outside any. Nothing is ever stored under this key."""


def answer(
    lookup: Lookup, connection: ConnectionState, moment: Moment, deadline: Deadline
) -> Answer:
    key = lookup.scope.conversation_key or (_NO_CONVERSATION if moment.kind == "prompt" else None)
    if key is None:
        return Answer(starting.latest_sessions(lookup) if moment.kind == "start" else Recalled())
    heard = Listener(lookup, connection, key, moment.parent)
    parent = None if heard.conversation.parent else heard.forked_from
    base = Answer(forked_from=parent if parent and heard.own else None)
    match moment.kind:
        case "start":
            said = starting.latest_sessions(lookup)
            return replace(base, said=said, starts_over=bool(heard.told))
        case "compacted":
            said, forgotten = starting.after_compaction(lookup, moment, heard.forked_from)
            base = _attending(base, heard, forgotten=forgotten)
            return replace(base, said=said, starts_over=bool(heard.told))
        case "resumed":
            return replace(base, said=starting.on_resuming(lookup, heard.conversation, heard.told))
        case "delegated":
            return replace(base, said=starting.on_delegating(lookup, heard.open_decision))
        case "prompt" | "failure":
            return _on_prompt(lookup, heard, moment, base, deadline)
        case "read":
            return _on_read(lookup, heard, moment, base)
        case "edit":
            return _on_edit(lookup, heard, moment, base)
        case "diff":
            return _on_diff(lookup, heard, moment, base)


def remember(
    writer: Writer, scope: Scope, connection: ConnectionState, moment: Moment, answer: Answer
) -> None:
    if (key := scope.conversation_key) is None:
        return
    told = [decision.session.key for decision in answer.said.decisions]
    if answer.forked_from:
        # A fork goes on from where its parent stood, and has heard what that had heard.
        own, parents = connection.load(writer, key), key._replace(id=answer.forked_from)
        inherited = own if own.chains.open else connection.load(writer, parents)
        connection.save(writer, key, replace(inherited, parent=answer.forked_from))
        told += writer.told(parents) if moment.kind != "compacted" else ()
    if answer.attention:
        listener.save(writer, key, answer.attention)
    if answer.wrote:
        edits.record(writer, answer.wrote)
    if told or answer.starts_over:
        writer.save_told(key, told, anew=answer.starts_over)


def _on_prompt(
    lookup: Lookup, heard: Listener, moment: Moment, base: Answer, deadline: Deadline
) -> Answer:
    from thinkserver.thinking.recall import by_code, by_words

    is_persons = moment.kind == "prompt"
    subject = is_persons and reasons.says_something(moment.text)
    if subject and heard.conversation.chains.open:
        base = _attending(base, heard, left_after=heard.conversation.chains.steps)
    if not has_others(lookup, own := heard.own):
        return base
    told, attention = heard.told, base.attention or heard.attention

    def search(lookup: Lookup, index: WordIndex) -> Answer:
        found, focus = by_words.about(lookup, index, moment.text, own, deadline)
        attached = [by_code.File(lookup, it, focus, own) for it in moment.files[:_MOST_AT_ONCE]]
        chosen = [found, *(file.best_for_prompt(0) for file in attached)]
        said = _saying(
            lookup,
            "an earlier session may be about the same thing",
            chosen,
            told,
            moment.files,
            moment.text,
        )
        takes_over = is_persons and (subject or found or attention.focus.bar is None)
        changed = replace(attention, focus=focus) if takes_over else base.attention
        return replace(base, said=said, attention=changed)

    return replace(base, search=search)


def _on_read(lookup: Lookup, heard: Listener, moment: Moment, base: Answer) -> Answer:
    from thinkserver.thinking.recall import by_code

    focus = heard.attention.focus
    whole = source.read(lookup.scope.project.folder, moment.path)
    read, text = by_code.few_lines(whole, moment.lines)
    file = by_code.File(lookup, moment.path, focus, heard.own, read)
    found = None
    if len(heard.told) < _MOST_BEFORE_READS_END:
        found = file.author_of(read, was_read=True)
        if found is None or found.key in heard.told:
            found = file.best_for_prompt(focus.bar)
    subject = "an earlier session was about the code that was just read"
    chosen = [*file.notes(), found]
    return replace(base, said=_saying(lookup, subject, chosen, heard.told, [moment.path], text))


def _on_edit(lookup: Lookup, heard: Listener, moment: Moment, base: Answer) -> Answer:
    from thinkserver.thinking.recall import by_code

    text = source.read(lookup.scope.project.folder, moment.path)
    touched, change = fingerprints.of_edit(moment.old, moment.new, text)
    file = by_code.File(lookup, moment.path, heard.attention.focus, heard.own, touched)
    subject = "an earlier session was about the code that was just edited"
    found = file.author_of(touched)
    if found is None and len(heard.told) < _MOST_BEFORE_READS_END:
        around = fingerprints.of_text(moment.old)  # a host sends the lines beside the changed ones
        found = file.author_of(around, was_read=True)
    chosen = [*file.notes(), found]
    if not (moment.old or moment.new):  # the host names the file alone, as for a read
        chosen.append(file.best_for_prompt(heard.attention.focus.bar))
    said = _saying(lookup, subject, chosen, heard.told, [moment.path], moment.old)
    if lookup.scope.read_only or heard.open_decision is None:
        return replace(base, said=replace(said, unclaimed=change))
    wrote = edits.FileEdit(heard.open_decision.token, moment.path, change)
    return replace(base, said=said, wrote=wrote)


def _on_diff(lookup: Lookup, heard: Listener, moment: Moment, base: Answer) -> Answer:
    from thinkserver.thinking.reading import review
    from thinkserver.thinking.recall import choosing
    from thinkserver.thinking.text import diffs

    files = list(islice(diffs.files(moment.text.split("\n")), _MOST_IN_A_DIFF))
    changed = review.taken_out(lookup, files)
    in_force = (choosing.best(lookup, {it.key: 1}, heard.own | heard.told) for it in changed)
    chosen = list(islice(filter(None, in_force), _MOST_AT_ONCE))
    paths = [path for it in chosen for path in changed.get(it, ())]
    subject = "this diff takes out lines that earlier sessions wrote"
    return replace(base, said=_saying(lookup, subject, chosen, heard.told, paths))


def _attending(base: Answer, heard: Listener, **changes: object) -> Answer:
    attention = replace(heard.attention, **changes)
    return base if attention == heard.attention else replace(base, attention=attention)


def _saying(
    lookup: Lookup,
    subject: str,
    chosen: Iterable[Session | None],
    told: Set[int],
    paths: Sequence[str],
    text: str = "",
) -> Recalled:
    """Where the best was told already, the second best is no help."""
    new = [it for it in dict.fromkeys(chosen) if it and it.key not in told]
    decisions = [summary.on_files(lookup.decision(it, whole=True), paths) for it in new]
    if not decisions:
        return Recalled()
    text = lines.under(subject, decisions, about=terms_of(" ".join([*paths, text])).keys())
    return Recalled(text, decisions, lines.notice(decisions))
