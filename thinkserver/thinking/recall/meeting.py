"""Which conversations have begun, for a server that is not told of their start."""

from thinkserver.thinking.model.store import ConversationKey, Reader, Writer


def was_met(reader: Reader, key: ConversationKey) -> bool:
    return reader.conversation(_apart(key)) is not None


def meet(writer: Writer, key: ConversationKey) -> None:
    writer.conversation(_apart(key))
    writer.save_conversation(_apart(key), "{}")


def _apart(key: ConversationKey) -> ConversationKey:
    """A conversation's id is stripped, so none starts with a carriage return."""
    return key._replace(id=f"\r{key.id}")
