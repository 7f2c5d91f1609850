"""Hide credentials of well-known shapes in text that is read back.

Only a shape that announces itself is masked, never a string that merely looks random: that could
be a hash or an id. The announcement stays, so a reader still sees what kind of secret was there.
"""

import re
from collections.abc import Callable

MASK = "[masked]"

# Providers' tokens: each prefix, and what must follow it.
_TOKENS = {
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{20}\w*"),
    **dict.fromkeys(("sk_live_", "sk_test_", "rk_live_", "whsec_"), r"[A-Za-z0-9]{16,}"),
    **dict.fromkeys(("npm_", "hf_", "gsk_", "xai-", "shpat_", "dop_v1_"), r"[A-Za-z0-9]{30,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    **dict.fromkeys(("glpat-", "GOCSPX-", "ya29."), r"[\w-]{20,}(?:\.[\w-]+)*"),
    **dict.fromkeys(("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"), r"\d[\w-]{10,}"),
    "github_pat_": r"\w{30,}",
    "AIza": r"[\w-]{30,}",
    "pypi-": r"AgE[\w-]{30,}",
    "SG.": r"[\w-]{20,24}\.[\w-]{40,}",
    "hooks.slack.com/services/": r"T\w{8,12}/B\w{8,12}/\w{20,}",
}
# Most texts lack most of these characters, and one character is the quickest thing to look for.
_PREFIXES_WITH: dict[str, list[str]] = {}
for _prefix in _TOKENS:
    _rarest = next(each for each in ("_", "-", "/", "A", "G", "9", _prefix[0]) if each in _prefix)
    _PREFIXES_WITH.setdefault(_rarest, []).append(_prefix)

# A key is often quoted, indented or written as a string with escaped line breaks.
_GAP = r"""(?:[\s"',>]|\\[nr])"""
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}(?:\n|\\[nr])"
_BASE64 = "[A-Za-z0-9+/=]"
_PRIVATE_KEY = (
    rf"-----BEGIN [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----{_GAP}*(?:{_KEY_HEADER}{_GAP}*)*"
    rf"(?P<secret>(?:MI{_BASE64}|{_BASE64}{{16}}){_BASE64}*(?:{_GAP}+{_BASE64}{{16,}})*"
    rf"(?:(?:{_GAP}+{_BASE64}+){{1,2}}(?={_GAP}*-----END))?)"
)
# Neither a port before a query nor the tag before an image's digest is a password.
_URL_PASSWORD = r"""://[\w.%+@~${}-]*:(?!\d+[?#,;)])(?P<secret>[^\s/"`<>]+)@(?!sha\d+:)"""
_QUERY_PASSWORD = r"""[?&]password=(?P<secret>[^\s&"'`<>]*[^\s&"'`<>.,;)])"""
_BEARER = r"\b(?i:bearer) +(?P<secret>[\w.~+/-]{11,}[\w+/-]=*)"
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))"

_PLACEHOLDER = (
    r"(?i:(?:your|my)?[_-]?(?:pass(?:word|wd)?|pwd?|token)|x+)|[*.…]+"
    r"|\$[A-Z_]+|\$[a-z_]+|\$?\{.*\}|\$\(.*\)|\[.*\]|%s|%\w+%|[A-Z_]+_(?:PASS|PASSWORD|TOKEN)"
)


def mask(text: str) -> str:
    """`text` with each credential replaced by `MASK`. Masking twice changes nothing more."""
    # Looking for a literal is many times quicker than a pattern, and compiles nothing.
    if "PRIVATE KEY" in text:
        text = _hide(_PRIVATE_KEY, text)
    if "://" in text:
        text = _hide(_URL_PASSWORD, text, _is_filled_in)
    if "password=" in text:
        text = _hide(_QUERY_PASSWORD, text, _is_filled_in)
    if "earer " in text or "EARER " in text:
        text = _hide(_BEARER, text, _is_random)
    if "sk-" in text:
        text = _hide(rf"{_WORD_START}sk-(?P<secret>[\w-]{{20,}})", text, _is_random)
    for character, prefixes in _PREFIXES_WITH.items():
        for prefix in prefixes if character in text else ():
            if prefix in text:
                text = _hide(f"{_WORD_START}{re.escape(prefix)}(?P<secret>{_TOKENS[prefix]})", text)
    return text


def _hide(pattern: str, text: str, is_secret: Callable[[str], bool] = bool) -> str:
    def replacement(found: re.Match[str]) -> str:
        if not is_secret(found["secret"]):
            return found[0]
        start, end = found.span("secret")
        return text[found.start() : start] + MASK + text[end : found.end()]

    return re.sub(pattern, replacement, text, flags=re.ASCII)


def _is_filled_in(password: str) -> bool:
    return not re.fullmatch(_PLACEHOLDER, password)


def _is_random(token: str) -> bool:
    """Tells a token from words, as in "sk-learn-style-estimators" or "Bearer YOUR_API_TOKEN"."""
    if len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", token)) >= 3:
        return True
    runs = re.findall("[A-Za-z0-9]{20,}", token)
    return not all(re.fullmatch("[a-z]{0,15}(?:[A-Z][a-z]{2,15})+", run) for run in runs)
