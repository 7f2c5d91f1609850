"""Every credential here is made up, and put together so that no scanner takes it for a leak."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import TRACE
from thinkserver.thinking.text.masking import MASK, mask

RANDOM = "a1B2c3D4e5F6g7H8i9J0" * 5
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
KEY_LINES = ["MIIE" + RANDOM[:60], RANDOM[:30] + "+/" + RANDOM[:32], "Zz9="]

# What comes before the secret, the secret, and what comes after it.
CREDENTIALS = [
    ("ghp_", RANDOM[:36], ""),
    ("github_pat_", RANDOM[:22] + "_" + RANDOM[:59], ""),
    ("glpat-", RANDOM[:20], ""),
    ("sk-", RANDOM[:48], ""),
    ("sk-", "ant-api03-" + RANDOM[:15] + "_" + RANDOM[:15] + "-AA", ""),
    ("sk-", "proj-" + "A" * 40, ""),
    ("sk_live_", RANDOM[:24], ""),
    ("AKIA", RANDOM[:16].upper(), ""),
    ("AIza", RANDOM[:35], ""),
    ("xoxb-", "1234567890-1234567890-" + RANDOM[:24], ""),
    ("npm_", RANDOM[:36], ""),
    ("hf_", "aBcD" * 9, ""),
    ("pypi-", "AgE" + RANDOM, ""),
    ("SG.", RANDOM[:22] + "." + RANDOM[:43], ""),
    ("https://hooks.slack.com/services/", "T01234567/B01234567/" + RANDOM[:24], ""),
    ("postgres://app:", "hunter2", "@db.example:5432/shop"),
    ("redis://:", "p@ss#w:rd", "@cache.example"),
    ("smtp://me@example.com:", "123456", "@mail.example"),
    ("jdbc:postgresql://db.example/shop?user=app&password=", "hunter2", "&ssl=true"),
    ("Authorization: Bearer ", "eyJ" + RANDOM[:20] + "." + RANDOM[:30] + ".x-_9", ""),
    ("bearer ", RANDOM[:14] + "==", ""),
    (BEGIN + "\n", "\n".join(KEY_LINES), "\n" + END),
    (BEGIN + "\\n", "\\n".join(KEY_LINES), "\\n" + END),
    (BEGIN + "\r\n  ", "\r\n  ".join(KEY_LINES), "\r\n  " + END),
    (BEGIN + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0F\n\n", KEY_LINES[0], "\n" + END),
    (BEGIN + "\n", "\n".join(KEY_LINES[:2]), " and there the log was cut"),
]

ORDINARY = [
    "commit 0db1f9c5a1e24b7d9c3f8e6a2b4d0c1e3f5a7b9d, sha256:" + "9f86d081" * 8,
    "550e8400-e29b-41d4-a716-446655440000",
    "task-550e8400-e29b-41d4-a716-446655440000 is on disk-0123456789abcdef0123456789",
    "Send `Authorization: Bearer <token>`, Bearer $TOKEN or Bearer ${ACCESS_TOKEN}.",
    "Bearer YOUR_ACCESS_TOKEN_HERE, bearer authentication, bearer OAuth2-compatible",
    "The bearer AuthenticationEntryPoint does bearer authentication/authorization.",
    "sk-learn-compatible-estimator-interface, hf_hub_download, npm_config_registry, ghp_...",
    "postgres://user:password@host, ://u:${DB_PASS}@h, ://u:<password>@h, ://u:***@h, ://u:$PW@h",
    "http://localhost:3000/@vite/client http://example.com:80?to=me@example.com",
    "ssh://git@example.com:22/a.git git@example.com:a/b.git docker://alpine:3.20@sha256:9f86",
    "connect(password=secret) or /login?password={password}",
    f"A key starts with {BEGIN} and ends with {END}.",
    "-----BEGIN PUBLIC KEY-----\n" + KEY_LINES[0] + "\n-----END PUBLIC KEY-----",
    *(thought["thought"] for thought in TRACE["thoughts"]),
]


@pytest.mark.parametrize(("before", "secret", "after"), CREDENTIALS, ids=range(len(CREDENTIALS)))
@pytest.mark.parametrize("around", ["{}", "Use {}. Then retry.", 'KEY="{}"', "密钥{} 无效"])
def test_a_credential_is_masked_and_nothing_else(before, secret, after, around):
    assert mask(around.format(before + secret + after)) == around.format(before + MASK + after)


def test_ordinary_text_is_left_alone():
    assert [mask(text) for text in ORDINARY] == ORDINARY


PIECES = sorted({piece for parts in CREDENTIALS for piece in (*parts, "".join(parts))} | {*" -_@"})


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_masking_twice_changes_nothing_more(text):
    assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    ("start", "repeated"),
    [("", "://a:"), ("://a:", "b:"), ("", "sk-"), ("", "SG.-"), ("", "bearer "), (BEGIN, " ")],
)
def test_a_mebibyte_of_near_misses_is_read_in_one_pass(start, repeated):
    """Quadratic work would run into the suite's time limit."""
    text = start + repeated * (2**20 // len(repeated))
    assert mask(text) == text
