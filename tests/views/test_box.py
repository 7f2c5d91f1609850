import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from thinkserver.thinking.model.thought import Thought
from thinkserver.views import box


def rows(text, **more):
    return box.render(Thought(text, 2, 5, **more), colour=False).decode().splitlines()


def columns(row):
    visible = [each for each in row if unicodedata.category(each) not in ("Mn", "Me", "Cf")]
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in visible)


PIECES = [
    "word",
    " ",
    "x" * 50,
    "窗口" * 9,
    "e\u0301",
    "🚀",
    "\n",
    "\t",
    "\x1b[2J",
    "\r\n",
    "\u2028",
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@given(TEXT, TEXT)
def test_any_box_is_a_rectangle_of_at_most_100_columns(text, branch):
    drawn = rows(text, branch=branch)
    (width,) = set(map(columns, drawn))
    assert width <= 100
    assert "\x1b" not in "".join(drawn)


@given(st.lists(st.sampled_from(PIECES[:6]), max_size=40).map("".join))
def test_wrapping_loses_only_spaces(text):
    assert "".join(row[1:-1] for row in rows(text)[3:-1]).replace(" ", "") == text.replace(" ", "")


def test_the_header_says_what_kind_of_thought_it_is():
    assert rows("a\nb")[1].split()[1:4] == ["💭", "Thought", "2/5"]
    assert "Revision 2/5 (revising thought 1)" in rows("a", revises=1)[1]
    assert "Branch 2/5 (from thought 1, ID: alt)" in rows("a", branch="alt", branch_from=1)[1]


def test_it_draws_1000_rows_and_counts_the_rest():
    assert "left out" not in "".join(rows("x\n" * 999 + "x"))
    drawn = rows("x\n" * 1499 + "x")
    assert len(drawn) == 3 + 1000 + 2
    assert "500 more lines left out" in drawn[-2]
