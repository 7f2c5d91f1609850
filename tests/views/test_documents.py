import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support import TRACE, output, step
from tests.views.support import HOSTILE, RENDERERS, Page
from thinkserver.app import journal_for
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.session import About, Contents, Retirement
from thinkserver.thinking.model.thought import Thought
from thinkserver.toolsets.options import Options
from thinkserver.views import html, markdown, mermaid, text


def transcript_of(content):
    journal = journal_for(Options(toolsets=(), project=Project("p")))
    when = "2026-03-02T09:10:00Z"
    thoughts = [
        Thought(content, 1, 3, tags=(content,), timestamp=when),
        Thought(content, 2, 3, branch=content, branch_from=1, timestamp=when),
        Thought(content, 3, 3, revises=1, author=content + "2", timestamp=when),
    ]
    journal.load(content, Contents(thoughts))
    transcript = journal.transcript(content)
    about = About(content, content, "0db1f9c", content, (Retirement(when, content),))
    return known_as(transcript, about, content, content, content)


def known_as(transcript, about, old, new, file):
    session = replace(transcript.session, about=about)
    facts = {"title": about.title, "replaces": (old,), "replaced_by": new, "files": (file,)}
    return replace(transcript, decision=replace(transcript.decision, session=session, **facts))


@pytest.mark.parametrize("view", [text, markdown, mermaid, html])
def test_every_view_says_what_is_known_of_the_session(view):
    transcript = transcript_of("plain")
    about = About("A title", "ops", "0db1f9c5a1e24b7d9c3f", "trunk")
    shown = view.render(known_as(transcript, about, "older", "newer", "a.py"))
    facts = [
        "A title",
        "replaced by newer",
        "replaces older",
        "ops",
        "0db1f9c5a1e2 on trunk",
        "a.py",
    ]
    assert [fact for fact in facts if fact not in shown] == []


@given(HOSTILE, st.sampled_from(RENDERERS))
def test_text_adds_no_structure_to_the_decision_record(content, renderer):
    def frame(source):
        return Page(renderer(markdown.render(transcript_of(source))), skipping="blockquote").tags

    assert frame(content) == frame("plain")


@given(HOSTILE, st.sampled_from(RENDERERS))
def test_the_decision_record_names_no_issue_and_mentions_nobody(content, renderer):
    """GitHub looks for both in the rendered text, outside code."""
    page = renderer(markdown.render(transcript_of(content)))
    prose = Page(re.sub(r"(?s)<code.*?</code>", " ", page)).text
    assert not re.search(r"(?i)#\d|gh-\d|@\w", prose)


@given(HOSTILE)
def test_text_adds_no_tag_to_the_page(content):
    def frame(source):
        return Page(html.render(transcript_of(source)), skipping="prose").tags

    assert frame(content) == frame("plain")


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
    assert "dump-restore: no verdict, from `#4`" in record
    assert "### `#2` · superseded by `#13`" in record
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
    assert int(re.search(r'class="graph" width="(\d+)', page)[1]) < 150


def test_a_terminal_wraps_prose_and_keeps_other_shapes():
    content = (
        "- one two three four five six seven\n\n```\ncall(one, two, three, four, five)\n```\n"
        "|Way|Minutes|\n|-|-:|\n|窗口|5|"
    )
    body = [
        "- one two three four five",
        "  six seven",
        "",
        "    call(one, two, three, four, five)",
        "",
        "Way  │ Minutes",
        "─────┼────────",
        "窗口 │       5",
    ]
    assert "\n    ".join(body) in text.render(transcript_of(content), columns=30)
    assert content.replace("\n", "\n    ") in text.render(transcript_of(content))


@pytest.mark.parametrize("view", [markdown, html])
def test_a_commit_stored_by_paragraphs_leads_with_its_reason(view):
    journal = journal_for(Options(toolsets=(), project=Project("p")))
    texts = ["We cap the retries, because the carriers throttle us.", "Part of ENT-108"]
    when = "2026-03-02T09:10:00Z"
    thoughts = [Thought(it, n, 2, timestamp=when) for n, it in enumerate(texts, 1)]
    journal.load("c", Contents(thoughts, origin="commit"))
    lead = view.render(journal.transcript("c")).partition("Steps")[0]
    assert f"Reason: {texts[0]}" in lead
    assert "Conclusion" not in lead
