"""Text that tries to be markup, and real parsers to show it to."""

import sys
from html.parser import HTMLParser

from hypothesis import strategies as st
from markdown_it import MarkdownIt

PIECES = [
    *("<script>alert(1)</script>", '"><img src=x>', "<!--", "&lt;", "</style>", "<a@b.example>"),
    *("\x1b]0;x\x07", "\x9b", "\r", "\t", "\xa0", "\u3000"),
    *("\n", "\n", "\n\n", "\n  ", "\n   ", "    ", " ", "a", "# ", " #", "> ", "---", "==="),
    *("```", "\n```\n", "\n  ````\n", "~~~", "```mermaid\n", "`", "`", "`![a](x)`", "`<b>|\\`"),
    *("\n- ", "* ", "+ ", "\n1. ", "2)", "\n7. ", "- [ ] ", "|a|b|", "|", "\n|a|b|\n|-|-:|\n|"),
    *("[a](x)", "![a](x)", "[a]: x", "[^a]", "**", "_", "~~", "\\", "a_b", "$x$", "(", ")", "."),
    *("http://a.example/", "https:", "//", "www.a.example", "WWW.", "a@b.example", "mailto:"),
    *('"]', " --> ", "%%{init}%%", "direction LR", "click t1 call x()", "#quot;"),
    *("#3", "#", "3", "GH-", "gh-12", "o/r#12", "@", "@name", "&#35;", "\\|", "-|-", "< "),
]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map("".join)

_MARKDOWN_IT = MarkdownIt("gfm-like")
# Guessing that `main.py` is a host makes a link to the visible text, and moves nothing.
_MARKDOWN_IT.linkify.set({"fuzzy_link": False})
RENDERERS = [_MARKDOWN_IT.render]

if sys.version_info < (3, 15):  # GitHub's own parser has no wheel for later versions
    from cmarkgfm import github_flavored_markdown_to_html
    from cmarkgfm.cmark import Options

    RENDERERS.append(lambda it: github_flavored_markdown_to_html(it, Options.CMARK_OPT_UNSAFE))


class Page(HTMLParser):
    """The tags and the text, without what lies inside the tag or class `skipping`."""

    def __init__(self, source, skipping=None):
        super().__init__()
        self.tags, self.text = [], ""
        self._skipping, self._inside = skipping, None
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        if self._inside is None and tag not in ("code", "br"):
            self.tags.append((tag, attributes))
            if self._skipping and self._skipping in (tag, dict(attributes).get("class")):
                self._inside = tag

    def handle_endtag(self, tag):
        if tag == self._inside:
            self._inside = None

    def handle_data(self, data):
        self.text += data
