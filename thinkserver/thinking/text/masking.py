"""Hide credentials of well-known shapes in text that is read back.

Only what announces itself, by its shape or by the name before it, is masked, and never a string
that merely looks random: that could be a hash or an id. The announcement stays, so a reader still
sees what kind of secret was there.
"""

import binascii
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

# A key is quoted with any margin: line numbers, a diff's signs, comments, a log's timestamps. So
# its lines are known by their looks, and by how soon they follow each other.
_PRIVATE_KEY = (
    r"(?s)(BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5})"
    r"(.*?)(?=(-{4,5} ?END )|-{4,5} ?BEGIN |\Z)"
)
_KEY_LINE = r"[A-Za-z0-9+/=]{16,}|\bMII[A-Za-z0-9+/=]*"
_BEFORE_A_KEY, _BETWEEN_KEY_LINES = 500, 250

# Neither a port before a query nor the tag before an image's digest is a password.
_URL_PASSWORD = (
    r"://(?![A-Za-z]:/)[\w.%+@~${}-]*:(?!\d+[?#,;)])"
    r"""(?P<secret>(?:(?:(?!://)[^\s"`<>@])*/)?[^\s/"`<>]*)@(?!sha\d+:)"""
)
_URL_TOKEN = r"://(?P<secret>[\w.%+=~-]{12,})(?=(?::[^\s/@]{0,200})?@[\w\[])"
_PORT_AND_PATH = r"(?:\d{1,5}|(?i:port)|[$%{][^/]*)/"
_QUERY_PASSWORD = r"""[?&]password=(?P<secret>[^\s&"'`<>]*[^\s&"'`<>.,;)])"""
_CURL_PASSWORD = r""" (?:-u|--user)[ =]["']?[\w.@-]+:(?!\d+\s)(?P<secret>[^\s"'`<]*[^\s"'`<.,;)])"""
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%[23][0-9A-F]))"
_LEAD_IN = r"""(?:[ \t:=`"'*\\]|%20){1,12}"""
_BEARER = (
    rf"{_WORD_START}(?i:bearer(?: token(?: is| was)?)?|authorization{_LEAD_IN}(?:token|api-?key))"
    rf"{_LEAD_IN}(?![Aa]uthorization)(?P<secret>[\w.~+/-]{{11,}}[\w+/-]=*)"
)
# The header's value follows any scheme or none. Of a list of parameters, one is the proof.
_AUTHORIZATION = (
    r"""(?i:authorization)(?:[\\"'`*\]]{0,4} ?(?::|=>?)|["'],|(?= ["']))[ \t\\"'`*]{0,9}"""
    r"""(?:[\w-]{1,30} \w{1,30}=[^\n]{0,500}?(?i:signature|response)=\\?"?"""
    r"|(?:[A-Za-z]{1,15}\d?(?:-[A-Za-z]{1,15}){0,3} {1,4})?(?:\w{1,12}=(?=\w))?)"
    r"(?P<secret>(?:(?![Aa]uthorization)[\w.~+/:%|-]){7,}[\w+/-]=*)(?![\w(\[=])"
)
_BASIC = rf"{_WORD_START}(?i:basic(?: auth)?){_LEAD_IN}(?P<secret>[A-Za-z0-9+/]{{6,}}={{0,2}})"
_JWT = rf"{_WORD_START}eyJ(?P<secret>[\w-]{{8,}}(?:\.{{1,2}}[\w-]+)*)"

_PLACEHOLDER = (
    r"(?i:(?:your|my)?[_-]?(?:pass(?:word|wd)?|pwd?|token)|x+)|[*.…•]*"
    r"|\$[A-Z_][A-Z_\d]*|\$[a-z_]+|\$?\{.*\}|\$\(.*\)|\[.*\]|%s|%\w+%|[A-Z_]+_(?:PASS|PASSWORD|TOKEN)"
)

# How the name of a secret ends. A doubtful one also names other things, as a parser's token does.
_NAME = (
    r"(?P<password>(?i:pass(?:word|wd|_?phrase))|(?<=_)(?:PASS|PWD))"
    r"|(?i:secret|(?:api|access|secret|private|signing|encryption|master|account)[_ -]?key)"
    r"|(?P<doubtful>(?i:token|pwd|(?<![a-z])(?:pass|_auth))|(?<=_)KEY)"
)
# Prose has these words often, and the whole pattern is slow to compile and to run.
_NAME_HINTS = {
    word: rf"""{word}(?:\w{{0,12}}[\\"'`*\] ?]{{0,50}}[=:>]|(?<=--{word})|(?<=--api-key))"""
    for word in ("pass", "pwd", "secret", "token", "key", "_auth")
}
_VALUE = (
    # In quotes, only a password may have spaces.
    r"""(?P<quote>\\{0,7}["'`])?(?P<secret>(?(quote)"""
    r"""(?![\s,)])(?:(?!(?P=quote))(?:\\.|[^\s\\]|(?(password) |(?!))))+"""
    r"(?=(?P=quote)(?!\w|\[masked))"
    # Without quotes, a value ends before the next setting and the sentence's punctuation.
    r"""|(?:(?![&;,] ?[\w.-]{1,40}=|\\{1,8}[nr"']|</)[^\s"'`\u2000-\uffff])*"""
    r"""[^\s"'`\u2000-\uffff.,;:&<)\]}\\]))"""
)
_NAMED_SECRET = (
    # The name, whatever closes it, and the sign that gives it a value, perhaps after a type.
    rf"(?=[AEKMPSTaempst_])(?P<flag>(?<=--))?(?P<name>{_NAME})(?i:_?\d|_(?:base|prod|dev|test))?"
    r"""[\\"'`*\]]{0,9}"""
    r"""(?P<sign>(?:: ?&?\w{1,9})? {0,40}(?:=>|===? ?(?=["'])|[:?]?=(?!=)|:(?!:))(?:\*\* )?[ \t]*"""
    r"|(?(flag) |>(?=[^\s<]{1,200}</)))" + _VALUE
)
# "The password for staging is X", "set the password to X" and SQL's "PASSWORD 'X'".
_SAID_NAMES = ("password", "passphrase", "secret ", "token ", "api key", "access key")
_SAID_SECRET = (
    r"(?=[APSTapst])"
    r"(?i:(?P<password>pass(?:word|phrase))|secret|(?:api|access|secret) key|(?P<doubtful>token))"
    r"(?i:(?: (?:for|of|on)(?: [\w.@'`-]{1,40}){1,3}?)?"
    r" (?:(?:is|was)(?: now| still)?(?: (?:re)?set to| changed to)?|to):? "
    r"""|(?(password)(?: (?=\\?["'])| = N(?=')|(?<=(?-i:WORD))\((?='))|(?!)))""" + _VALUE
)
# Prose has things that are "identified by" something too, but not in capitals or after a user.
_SQL_PASSWORD = (
    r"(?P<password>IDENTIFIED(?: WITH \w{1,40})? BY"
    r"|(?i:(?:(?:create|alter) user |'@')[^\s;]{1,100}\s{1,20}identified(?: with \w{1,40})? by"
    r"|set password for \S{1,100} =))(?i: password)? " + _VALUE
)
# How a command's name starts, and the flag that gives it a password.
_PASSWORD_FLAGS = {
    **dict.fromkeys(("mysql", "mariadb", "7z"), "-p"),
    **dict.fromkeys(("sshpass", "mongo", "cqlsh", "login"), "-p ?"),
    **dict.fromkeys(("sqlcmd", "unzip", "zip"), "-P ?"),
    **dict.fromkeys(("redis-cli", "valkey-cli"), "(?:-a|--pass) "),
    "ldap": "-w ",
    "openssl": r"-pass\w{0,3} pass:",
    "keytool": r"-\w{3,9}pass ",
}
_REST_OF_A_SENTENCE = (
    r" (?:[a-z]+ )?(?:an?|and|as|because|but|flag|for|instead|is|it|option|or|the|to|which|with)\b"
)
_ARGUMENTS = r"(?:(?: |\\\n){1,20}[^\s|;&`]{1,200}){0,16}?(?: |\\\n){1,20}"
# What stands in for a value, or says where it is kept.
_NO_VALUE = (
    r"(?i:none|null|nil|undefined|true|false|yes|off|unset|empty|required|optional|str(?:ing)?\??"
    r"|bytes|text|bool(?:ean)?|todo|redacted|hidden|(?:change|replace)[_-]?(?:me|this).*"
    r"|(?:your|example|dummy|fake|placeholder|insert|enter).*|.*(?:[_ -]here|xxxx)"
    r"|(?:[a-z]+[_ .-])*(?:pass(?:word|wd|phrase)?|secret|token|(?:api)?key)s?\b[a-z .:]*)"
    r"|.{1,3}|.*(?:\*\*\*|\.\.\.|….*)|<.*|--[a-z-]+|[A-Z]+(?:_[A-Z]+)+"
    r"|[$#]?\{.*|[$%]\(.*|.*\{\w*\}.*|\$[A-Za-z_]+(?:[/:.\[-].*)?"
    r"|\w+://.*|arn:.*|(?:~|\.{0,2})(?:/(?:[a-z\d_.-]+|[A-Z][a-z]+))+|[\w./-]+\.(?:pem|key|json)"
)
# A call, an index or an attribute.
_EXPRESSION = (
    r"[(\[!*&@-]*(?:(?:[a-z_][a-z_\d]*|[A-Za-z_]+)(?:(?:\??\.|::|->)\w+)*[(\[<].*"
    r"|[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?)"
)
# A variable or a type that is named for what it holds.
_IDENTIFIER = (
    r"(?![a-z]+\Z)(?i:[a-z_]*(?:pass|secret|token)[a-z_]*\d?|[\w.]*key[a-z_]*(?:\d|[.(].*)?"
    r"|(?:[a-z]+_)*(?:sha|md|aes|base|u?int|utf|argon|pbkdf|oauth|[hr]s)-?\d+[a-z_-]*)"
)
# A numbered variable, or the name of a way to sign.
_TERM = r"(?:[a-z]+_)+[a-z]+\d|[A-Z\d-]+-SHA-?\d+"
_TELLING_LENGTH = 200
"""How much of a value is judged. The patterns above are not linear in it."""


def mask(text: str) -> str:
    """`text` with each credential replaced by `MASK`. Masking twice changes nothing more."""
    # Looking for a literal is many times quicker than a pattern, and compiles nothing.
    lower = text.lower()
    if "PRIVATE KEY" in text:
        text = re.sub(_PRIVATE_KEY, _without_key, text)
    if "@" in text and "://" in text:
        text = _hide(_URL_PASSWORD, text, _is_url_password)
    if "password=" in text:
        text = _hide(_QUERY_PASSWORD, text, _is_filled_in)
    if "curl " in text:
        text = _hide(_CURL_PASSWORD, text, _is_filled_in)
    if (has_header := "authorization" in lower) or "bearer" in lower:
        text = _hide(_BEARER, text, _is_random)
    if has_header:
        text = _hide(_AUTHORIZATION, text, _is_made_up_value)
    if "basic" in lower:
        text = _hide(_BASIC, text, _is_user_and_password)
    if "eyJ" in text:
        text = _hide(_JWT, text, lambda token: "." in token)
    text = _without_providers_tokens(text)
    if "@" in text and "://" in text:
        text = _hide(_URL_TOKEN, text, _is_random)
    return _without_named_secrets(text, lower)


def _without_named_secrets(text: str, lower: str) -> str:
    hinted = list(filter(lower.__contains__, _NAME_HINTS))
    if hinted and any(re.search(_NAME_HINTS[word], lower) for word in hinted):
        text = _hide_value(_NAMED_SECRET, text, _is_named_secret)
    if "identified " in lower or (hinted and "set password" in lower):
        text = _hide_value(_SQL_PASSWORD, text, _is_argument)
    if hinted and any(name in lower for name in _SAID_NAMES):  # each holds a hint's word
        text = _hide_value(_SAID_SECRET, text, _is_said_secret)
    for command, flag in _PASSWORD_FLAGS.items() if " -" in text else ():
        if command in text:
            name = rf"(?P<password>{command})(?<!\w{command})[\w.-]{{0,20}}"
            text = _hide_value(name + _ARGUMENTS + flag + _VALUE, text, _is_argument)
    return text


def _without_providers_tokens(text: str) -> str:
    if "sk-" in text:
        text = _hide(rf"{_WORD_START}sk-(?P<secret>[\w-]{{20,}})", text, _is_random)
    for character, prefixes in _PREFIXES_WITH.items():
        for prefix in prefixes if character in text else ():
            if prefix in text:
                text = _hide(f"{_WORD_START}{re.escape(prefix)}(?P<secret>{_TOKENS[prefix]})", text)
    return text


def _hide(pattern: str, text: str, is_secret: Callable[[str], bool] = bool) -> str:
    return _hide_value(pattern, text, lambda found: is_secret(found["secret"]))


def _hide_value(pattern: str, text: str, is_secret: Callable[[re.Match[str]], bool]) -> str:
    """For a secret that is judged with what stands around it."""

    def replacement(found: re.Match[str]) -> str:
        if MASK[:-1] in found["secret"] or not is_secret(found):  # a value ends before a bracket
            return found[0]
        start, end = found.span("secret")
        return text[found.start() : start] + MASK + text[end : found.end()]

    return re.sub(pattern, replacement, text, flags=re.ASCII)


def _without_key(found: re.Match[str]) -> str:
    header, body, footer = found.groups()
    # Escapes are undone in place, so that an offset holds for both.
    plain = re.sub(r"\\{1,8}[nrt]", lambda escape: "\n" * len(escape[0]), body)
    plain = re.sub(r"\\{1,8}/", lambda escape: "/" * len(escape[0]), plain).partition(MASK)[0]
    start, end = None, 0
    for line in re.finditer(_KEY_LINE, plain):
        if line.start() - end > (_BEFORE_A_KEY if start is None else _BETWEEN_KEY_LINES):
            break
        if _is_key_line(line[0]):
            start, end = line.start() if start is None else start, line.end()
    if start is None:
        return found[0]
    if footer and len(body) - end <= _BETWEEN_KEY_LINES:  # the last line may be too short to tell
        before_margin = plain[end:].rsplit("\n", 1)[0]
        end += len(before_margin.rstrip("\r\n\t \"',\\"))
    return header + body[:start] + MASK + body[end:]


def _is_key_line(run: str) -> bool:
    has_both_cases = run not in (run.lower(), run.upper())  # unlike a hash
    return run.lstrip("+/").startswith("MII") or (has_both_cases and _is_random(run))


def _is_url_password(password: str) -> bool:
    if re.match(_PORT_AND_PATH, password):  # as in localhost:3000/@vite/client
        return bool(re.fullmatch("[A-Za-z0-9+/]+=*", password)) and _is_key_line(password)
    return _is_filled_in(password)


def _is_user_and_password(encoded: str) -> bool:
    try:
        decoded = binascii.a2b_base64(encoded + "==").decode()
    except ValueError:
        return False
    return ":" in decoded and decoded.rstrip("\n").isprintable()


def _is_argument(found: re.Match[str]) -> bool:
    """Neither a port of `docker run`, nor the rest of a sentence that names the flag."""
    value = found["secret"][:_TELLING_LENGTH]
    if re.fullmatch(rf"{_PLACEHOLDER}|<.*|[\d.:]+:\d+|-.*", value):
        return False
    start = found.start("secret")
    return not re.match(_REST_OF_A_SENTENCE, found.string[start - 1 : start + 40])


def _is_said_secret(found: re.Match[str]) -> bool:
    """A plain word is the rest of the sentence, as in "the password is required"."""
    value = found["secret"][:_TELLING_LENGTH]
    if found["password"] and found["quote"] not in (None, "`"):
        return not re.fullmatch(f"{_PLACEHOLDER}|{_NO_VALUE}", value)
    if found["password"] and re.fullmatch(r"\d{4,}|[A-Za-z]+[!@#$%^&*]+[A-Za-z]+!*", value):
        return True
    return len(value) >= (8 if found["doubtful"] else 6) and _is_made_up_value(value)


def _is_made_up_value(value: str) -> bool:
    value = value[:_TELLING_LENGTH]
    no_secret = f"{_PLACEHOLDER}|{_NO_VALUE}|{_EXPRESSION}|{_IDENTIFIER}|{_TERM}"
    return _looks_made_up(value) and (_is_random(value) or not re.fullmatch(no_secret, value))


def _is_named_secret(found: re.Match[str]) -> bool:
    """A value that may be a variable or the next word of a sentence has to look made up."""
    value = found["secret"][:_TELLING_LENGTH]
    is_string = found["quote"] not in (None, "`")
    is_environment = found["sign"] == "=" and found["name"].isupper()
    if (
        re.fullmatch(f"{_PLACEHOLDER}|{_NO_VALUE}", value)
        or (not is_string and re.fullmatch(_EXPRESSION, value))
        or (not is_string and not is_environment and re.fullmatch(_IDENTIFIER, value))
    ):
        return False
    if found["name"] == "KEY":  # as often a key of a cache or a mapping
        return bool(re.fullmatch(r"[\w+/=:-]{16,}", value)) and _is_random(value)
    if found["doubtful"]:
        return len(value) >= 8 and _looks_made_up(value)
    is_literal = is_string or is_environment or _is_setting(found)
    return is_literal or (len(value) >= 6 and _looks_made_up(value))


def _is_setting(found: re.Match[str]) -> bool:
    """A flag, a part of a connection string, or a line of its own."""
    before = found.string[max(0, found.start() - 100) : found.start()]
    if found["sign"] == "=" and re.search(r"(?:--[\w-]*|;)\Z", before):
        return True
    return (
        found["sign"] in ("=", ": ")
        and not found["name"].istitle()
        and found.string[found.end() : found.end() + 1] in "\r\n"
        and bool(re.fullmatch(r"[ \t-]*[\w.]*", before.rpartition("\n")[2]))
    )


def _looks_made_up(value: str) -> bool:
    is_mixed = re.search(r"[A-Za-z][!@#$%^&*]*\d|\d[A-Za-z]{3}", value)
    return " " not in value and bool(is_mixed or _is_random(value))


def _is_filled_in(password: str) -> bool:
    return not re.fullmatch(_PLACEHOLDER, password)


def _is_random(token: str) -> bool:
    """Tells a token from words, as in "sk-learn-style-estimators" or "Bearer YOUR_API_TOKEN"."""
    if len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", token)) >= 3:
        return True
    runs = re.findall("[A-Za-z0-9]{20,}", token)
    return not all(re.fullmatch("[a-z]{0,15}(?:[A-Z][a-z]{2,15})+", run) for run in runs)
