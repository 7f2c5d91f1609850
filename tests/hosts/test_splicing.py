"""Edits of JSON and TOML mean what was asked, and touch nothing else."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinkserver.setup import json_text, toml_text

TEXTS = st.text("ab\"\\/*,:={}[]#' \né", max_size=4)
VALUES = st.recursive(
    TEXTS | st.integers(2, 4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)
DOCUMENTS = st.dictionaries(st.sampled_from("abc"), VALUES)


@given(DOCUMENTS, DOCUMENTS, st.sampled_from([None, 2, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_any_json_becomes_any_other_and_keeps_its_comments(old, new, indent, newline):
    text = json.dumps(old, indent=indent).replace("\n", f' // "a", [{newline}')
    assert json_text.parse(json_text.edited(f"/* {{ */{text}", old, new, newline)) == new


@given(DOCUMENTS, VALUES, st.sampled_from([None, 2, "\t"]))
def test_what_is_added_to_json_looks_native_and_goes_without_trace(old, value, indent):
    old, new = old | {"list": [1]}, old | {"list": [value, 1, value], "ours": value}
    text = json.dumps(old, indent=indent, ensure_ascii=False)
    edited = json_text.edited(text, old, new, "\n")
    assert edited == json.dumps(new, indent=indent, ensure_ascii=False)
    assert json_text.edited(edited, new, old, "\n") == text


@pytest.mark.parametrize(
    "text",
    [
        "[[hooks.Start]] # why\nhooks = [{ command = 'a' }]\n# the end",
        "[[hooks.Start]]\nlists = [\n  ['a'],\n]\n\n\n[other]\nkey = '''\n[[hooks.Start]]\n'''\n",
        '[[ hooks . \'Start\' ]]\r\n\r\n[[hooks.Start.hooks]]\r\ncommand = "]\\""\r\n[other]\r\n',
    ],
)
def test_a_hook_is_added_to_toml_and_goes_without_trace(text):
    newline, documents = "\r\n" if "\r" in text else "\n", [toml_text.parse(text)]
    for command in ("first", "second"):
        items = [*documents[0]["hooks"]["Start"], {"matcher": "m", "hooks": [{"command": command}]}]
        documents.append(documents[0] | {"hooks": {"Start": items}})
    edited = text
    for old, new in zip(documents, [*documents[1:], documents[0]], strict=True):
        edited = toml_text.edited(edited, old, new, newline)
        assert toml_text.parse(edited) == new
    assert edited == text
