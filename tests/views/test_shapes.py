import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.views.support import HOSTILE, RENDERERS, Page
from thinkserver.views import blocks, html, markdown, terminal
from thinkserver.views.blocks import Code, Listing, Paragraph, Table

SHAPED = """\
Two ways:
1. Stream it
   - with `a|b`
   - or <b>

   ```sql
   SELECT *
     FROM shops
   ```
2. Cache it

| Way | Minutes |
|-----|--------:|
| `a|b` | 25 |
| 窗口 \\| cache | 240 |
"""
STRUCTURE = {"ul", "ol", "li", "pre", "table", "thead", "tr", "th", "td"}


def test_code_lists_and_tables_are_read():
    bullets = Listing([[Paragraph(["with `a|b`"])], [Paragraph(["or <b>"])]], None)
    first = [Paragraph(["Stream it"]), bullets, Code(["SELECT *", "  FROM shops"], "sql")]
    assert blocks.parse(SHAPED) == [
        Paragraph(["Two ways:"]),
        Listing([first, [Paragraph(["Cache it"])]], 1),
        Table([["Way", "Minutes"], ["`a|b`", "25"], ["窗口 | cache", "240"]], [False, True]),
    ]
    assert blocks.parse(SHAPED.replace("\n", "\r\n")) == blocks.parse(SHAPED)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("```\n- never closed", ["- never closed"]),
        ("````\n```\n````", ["```"]),
        ("\tif a:\n\n\t\tb()", ["if a:", "", "    b()"]),
        ("way    min\ncache  240", ["way    min", "cache  240"]),
        ("┌─┐\n└─┘", ["┌─┐", "└─┘"]),
    ],
)
def test_what_counts_as_code(text, lines):
    assert blocks.parse(text) == [Code(lines)]


def structure(page):
    return [
        (tag, dict(attributes).get("start", "1"))
        for tag, attributes in page.tags
        if tag in STRUCTURE
    ]


def letters(text):
    return re.sub(r"\s", "", text)


@settings(max_examples=600)
@given(HOSTILE, st.sampled_from(RENDERERS))
@example(SHAPED, RENDERERS[0])
@example(SHAPED, RENDERERS[-1])
@example("1. a\n5. b\n9. c", RENDERERS[-1])
@example("http://a.example/`![a](http://b.example/x.png)`", RENDERERS[0])
@example("www.a.example`![a](x)`", RENDERERS[-1])
def test_markdown_is_inert_and_shows_what_the_page_shows(text, renderer):
    rendered, page = Page(renderer(markdown.quoted(text))), Page(html.prose(text))
    assert [tag for tag, _ in rendered.tags if tag not in {*STRUCTURE, "p", "tbody"}] == [
        "blockquote"
    ]
    assert [tag for tag, _ in page.tags if tag not in {*STRUCTURE, "p", "tbody"}] == ["div"]
    assert structure(rendered) == structure(page)
    assert letters(rendered.text) == letters(page.text)


@given(HOSTILE)
def test_only_markers_are_lost(text):
    def words(source):
        return re.sub(r"[\s\d`~|\\:*+.)-]", "", source)

    shown = words(Page(html.prose(text)).text)
    if "```" not in text and "~~~" not in text:  # a fence's language is not shown
        assert shown == words("".join(terminal.escaped_lines(text)))


def test_markdown_stays_readable_as_source():
    text = "Don't call get_rate (see #3): it's 2/3 slower!\n- `a` at https://a.example/b_c."
    assert markdown.quoted(text) == (
        "> Don't call get_rate (see `#3`): it's 2/3 slower!\n> - `a` at `https://a.example/b_c`."
    )


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("ps | grep a || b, if a < b", "ps | grep a || b, if a < b"),
        ("a ` tick", "a \\` tick"),
        ("a|b\n-|-\n`x|y`|p \\| q", "| a | b |\n> | --- | --- |\n> | `x\\|y` | p \\| q |"),
        ("It fixes #12, GH-12 and (o/r.js#12).", "It fixes `#12`, `GH-12` and (`o/r.js#12`)."),
        ("Ask @name, or @org/the-team.", "Ask `@name`, or `@org/the-team`."),
        ("见#3的说明和@name的回答", "见`#3`的说明和`@name`的回答"),
    ],
)
def test_markdown_shows_no_entity_and_has_references_as_code(text, written):
    assert markdown.quoted(text) == f"> {written}"


@pytest.mark.parametrize("unit", [".", ")", ").", "a-", "@a/"])
@pytest.mark.parametrize("gap", ["", " "])
def test_what_follows_an_address_is_read_in_one_pass(gap, unit):
    text = f"https://a.example/b{gap}" + unit * 2**19
    assert markdown.inline(text).replace("`", "") == text


def test_a_diagram_in_a_thought_is_not_run():
    assert markdown.quoted("```mermaid\na\n```\n```sql\nb\n```") == (
        "> ```\n> a\n> ```\n>\n> ```sql\n> b\n> ```"
    )


@pytest.mark.parametrize("unit", ["- ", "- a\n\n", "`", "` ", "|", "|\n", " ", "a  b\n", "(", "a."])
def test_work_is_linear(unit):
    """Quadratic work would run into the suite's time limit."""
    text = "a|a\n-|-\n" + unit * (2**17 // len(unit))
    assert len(markdown.quoted(text)) < 20 * len(text)
