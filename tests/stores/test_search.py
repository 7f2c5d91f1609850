"""Which words are found, and in which order, on every engine.

Among equals the newest comes first, so each test stores the thought that should win earliest.
"""

import pytest

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import Contents
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.recall.moment import Moment
from thinkserver.thinking.text import words


@pytest.fixture
def journal(new_store):
    return Journal(new_store(), Scope(Project("p")))


def add(journal, *sessions):
    """A session is a text or a list of them."""
    for session in sessions:
        texts = [session] if isinstance(session, str) else session
        thoughts = [Thought(text, at, len(texts)) for at, text in enumerate(texts, 1)]
        journal.load(texts[-1], Contents(thoughts))


def found(journal, query):
    return [hit.entry.thought.text for hit in journal.search(query, 10)]


@pytest.mark.parametrize("sign", "-_./")
def test_joined_words_find_what_they_find_apart(journal, sign):
    answer = "It breaks only in production"
    add(journal, answer, *(f"A failure of test {number}" for number in range(5)))
    assert found(journal, "production only failure")[0] == answer
    assert found(journal, f"production{sign}only failure") == found(
        journal, "production only failure"
    )


def test_a_slight_word_counts_in_a_search_but_less_than_a_subject(journal):
    add(journal, "Run without cache", "Run a cache", "Go without lunch")
    assert found(journal, "without the cache") == [
        "Run without cache",
        "Run a cache",
        "Go without lunch",
    ]


def test_names_with_signs_are_words_of_their_own(journal):
    queries_by_text = {
        "Written in C.": ["C", "c"],
        "Needs C++17": ["C++", "c++", "cpp", "Ｃ＋＋"],  # noqa: RUF001
        "用C#写": ["C#", "c#?", "csharp"],
        "Try (F#)": ["F#"],
        "Build by g++": ["g++"],
        "Runs under ASP.NET Core": [".NET", ".net", "dotnet", "asp.net"],
        "The net gain, says example.net": ["net"],
        "Then count++ overflows, see issue#12": ["count", "issue", "#12"],
    }
    add(journal, *queries_by_text)
    expected = {query: [text] for text, queries in queries_by_text.items() for query in queries}
    assert {query: found(journal, query) for query in expected} == expected


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f72\u0f71", "\u0f73", "\u0f72\u200d\u0f71"])
def test_a_long_run_of_marks_is_read_in_one_pass(marks):
    """Quadratic work would run into the suite's time limit."""
    first, _, last = words.split(f"before a{marks * 2**18} after")
    assert (first, last) == ("before", "after")


def test_the_way_an_agent_opens_relates_no_sessions(journal):
    opening = "The user wants me to think about this step by step, so let me do that: "
    add(journal, [f"{opening}{subject}" for subject in ("slow export", "index", "stream")])
    asking = journal.seen_by(Scope(journal.scope.project, conversation="c"))
    assert not asking.recall(Moment("prompt", f"{opening}colours")).text
    assert asking.recall(Moment("prompt", f"{opening}slow export stream")).text


def test_a_piece_of_an_identifier_counts_but_less_than_a_word(journal):
    texts = ["shipping is late", "getShippingRate is late", "getShippingRate is late at times"]
    add(journal, texts)
    assert found(journal, "shipping") == texts


def test_a_piece_of_the_querys_identifier_counts_but_less_than_a_word(journal):
    texts = ["tax is late", "shipping is late", "shipping is late at times"]
    add(journal, *texts)
    assert found(journal, "getShippingRate tax") == texts


def test_words_next_to_each_other_count_for_more(journal):
    texts = ["the connection pool leaks", "the pool leaks connection"]
    add(journal, *texts)
    assert found(journal, "connection pool") == texts


def test_a_session_on_the_subject_lifts_its_thought(journal):
    add(journal, ["cache one", "stale two"], ["cache three", "other four"], "stale five")
    hits = found(journal, "stale cache")
    assert hits.index("cache one") < hits.index("cache three")


def test_a_superseded_thought_counts_for_less_but_still_counts(journal):
    add(journal, ["stale cache one", "Yes"], "The cache is one of the many things that this names")
    thoughts = [Thought("stale cache two", 1, 2), Thought("No", 2, 2, revises=1)]
    journal.load("revised", Contents(thoughts))
    assert found(journal, "stale cache")[:2] == ["stale cache one", "stale cache two"]


def test_a_word_counts_for_more_in_a_short_thought(journal):
    texts = ["the cache", "the cache and many other things"]
    add(journal, *texts)
    assert found(journal, "cache") == texts


def test_a_repeated_word_counts_for_more_but_less_than_another_word(journal):
    texts = ["stale x x cache", "cache cache cache cache", "cache x x x"]
    add(journal, *texts, "stale y y y", "stale z z z")
    assert [text for text in found(journal, "cache stale") if text in texts] == texts


def test_a_rare_word_counts_for_more(journal):
    add(journal, "deadlock here", "error here", "error there")
    assert found(journal, "error deadlock")[0] == "deadlock here"


def test_a_caller_in_a_hurry_reads_the_index_as_it_stands(journal):
    add(journal, "an indexed walrus")
    assert found(journal, "walrus") == ["an indexed walrus"]
    add(journal, "a newer walrus")
    hurried = journal.seen_by(journal.scope, Deadline(catch_up=0))
    assert found(hurried, "walrus") == ["an indexed walrus"]
