import json
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support import TRACE, output, step
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.store import Store
from thinkserver.thinking.thought import Thought
from thinkserver.views import html, markdown, mermaid, text

PIECES = [
    *(
        "<script>alert(1)</script>",
        '"><img src=x>',
        "<!--",
        "&lt;",
        "</style>",
        "\x1b]0;x\x07",
        "\x9b",
    ),
    *(
        "# ",
        "\n",
        "\n\n",
        "```",
        "`",
        "~~~",
        "---",
        "===",
        "* ",
        "1. ",
        "2)",
        "> ",
        "    ",
        "|a|b|",
        "|-|-|",
    ),
    *("[a](x)", "![a](x)", "[a]: x", "**", "_", "~~", "\\", "a_b", " ", "a", " #", "+ ", "\r"),
    *('"]', " --> ", "%%{init}%%", "direction LR", "click t1 call x()", "#quot;"),
]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


def transcript_of(content):
    journal = Journal(Store(None), "p")
    thoughts = [
        Thought(content, 1, 3, tags=(content,)),
        Thought(content, 2, 3, branch=content, branch_from=1),
        Thought(content, 3, 3, revises=1),
    ]
    journal.replace(content, thoughts)
    return journal.store.transcript(journal.session(content))


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        if tag not in ("code", "br"):
            self.tags.append((tag, attributes))

    def handle_data(self, data):
        self.text += data


def rendered_markdown(content):
    renderer = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return Page(renderer.render(markdown.render(transcript_of(content))))


@given(HOSTILE)
def test_text_adds_no_structure_to_markdown(content):
    def structure(page):
        return [tag for tag in page.tags if tag[0] != "p"]

    page = rendered_markdown(content)
    assert structure(page) == structure(rendered_markdown("plain"))
    if content.replace("\n", "").isprintable():
        assert re.sub(r"[\s`]", "", content) in re.sub(r"[\s`]", "", page.text)


@given(HOSTILE)
def test_text_adds_no_tag_to_the_page(content):
    assert (
        Page(html.render(transcript_of(content))).tags
        == Page(html.render(transcript_of("plain"))).tags
    )


@given(HOSTILE)
def test_text_stays_inside_its_mermaid_label(content):
    def without_labels(source):
        return re.sub(
            r'"(?:(?!direction )[\w ,.…]|#\d+;)*"', "", mermaid.render(transcript_of(source))
        )

    assert without_labels(content) == without_labels("plain")


@given(HOSTILE, st.sampled_from([text, markdown, mermaid, html]))
def test_no_view_holds_a_control_character(content, view):
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", view.render(transcript_of(content)))


@pytest.fixture
def trace(project):
    output("import", "-", "--session", "pg", stdin=json.dumps(TRACE["thoughts"]))


def test_markdown_is_a_decision_record(trace):
    record = output("show", "--format", "markdown")
    assert re.findall("^## (.*)", record, re.M) == ["Problem", "Conclusion", "Branches", "Steps"]
    assert "## Conclusion\n\n> Conclusion: migrate by logical replication" in record
    assert "dump-restore: open, from #4" in record
    assert "### #2 · superseded by #13" in record
    assert "`pg_upgrade --link --jobs 8`" in record


def test_mermaid_draws_branches_and_revisions(trace):
    edges = set(
        re.findall(r"t(\d+) (-\.?->)(?:\|.*\|)? t(\d+)", output("show", "--format", "mermaid"))
    )
    assert {end for start, _, end in edges if start == "4"} == {"5", "8", "11", "12"}
    assert {(start, end) for start, arrow, end in edges if "." in arrow} == {
        *(("6", "5"), ("13", "2"), ("15", "14"), ("17", "15"), ("18", "16"))
    }


def test_the_page_is_self_contained_and_stays_narrow(project):
    tangle = [
        step("t", n, branchId=f"b{n}", branchFromThought=1, revisesThought=1) for n in range(2, 201)
    ]
    output("import", "-", stdin=json.dumps([step(), *tangle]))
    page = output("show", "--format", "html")
    assert page.count("<circle") == 200
    assert not re.search(r"<script|<link|src=|url\(|@import|https?:", page)
    assert int(re.search(r'style="width:(\d+)px', page)[1]) < 400
