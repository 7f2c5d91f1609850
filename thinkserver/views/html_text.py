"""Users' text as HTML that keeps its shape and can do nothing."""

import html

from thinkserver.views import blocks, terminal
from thinkserver.views.blocks import Block, Code, Listing, Paragraph, Table


def escaped(text: str) -> str:
    """For an element's content or a quoted attribute."""
    return html.escape(terminal.escape(text))


def inline(text: str) -> str:
    """One line, with its inline code marked."""
    return "".join(
        f"<code>{escaped(span)}</code>" if is_code else escaped(span)
        for span, is_code in blocks.spans(text)
    )


def link(address: str, text: str, kind: str = "") -> str:
    """`address` is one of our own."""
    attributes = f'href="{escaped(address)}"' + (f' class="{kind}"' if kind else "")
    return f"<a {attributes}>{escaped(text)}</a>"


def prose(text: str) -> str:
    return f'<div class="prose" dir="auto">{_blocks(blocks.parse(text))}</div>'


def _blocks(parsed: list[Block]) -> str:
    return "".join(map(_block, parsed))


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            return "<p>{}</p>".format("\n".join(map(inline, block.lines)))
        case Code():
            return '<pre dir="ltr"><code>{}</code></pre>'.format(
                "\n".join(map(escaped, block.lines))
            )
        case Table():
            header, *body = block.rows
            rows = "".join(_row("td", row, block) for row in body)
            return f"<table><thead>{_row('th', header, block)}</thead><tbody>{rows}</tbody></table>"
        case Listing(start=start):
            items = "".join(f"<li>{_blocks(item)}</li>" for item in block.items)
            return f"<ul>{items}</ul>" if start is None else f'<ol start="{start}">{items}</ol>'


def _row(tag: str, cells: list[str], table: Table) -> str:
    openings = (f'<{tag} class="right">' if right else f"<{tag}>" for right in table.right_aligned)
    pairs = zip(openings, cells, strict=True)
    return "<tr>{}</tr>".format("".join(f"{start}{inline(cell)}</{tag}>" for start, cell in pairs))
