"""Keep a result within the limits on its size."""


def truncate(text: str, max_bytes: int, max_lines: int) -> str:
    """The leading whole lines that fit, then a line that says how to get the rest."""
    data = text.encode()
    total_lines = data.count(b"\n") + 1
    if len(data) <= max_bytes and total_lines <= max_lines:
        return text
    kept = data[: max_bytes + 1].split(b"\n")[:-1][:max_lines]
    notice = (
        f"[Output truncated: {len(kept)} of {total_lines} lines shown; all is {len(data)} bytes."
        " For the rest, page the history with limit and offset, use export_session, or raise"
        " piMaxBytes and piMaxLines (up to --seq-think-max-bytes and --seq-think-max-lines).]"
    )
    return b"\n".join([*kept, notice.encode()]).decode()
