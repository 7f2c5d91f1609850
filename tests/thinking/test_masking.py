"""Every credential here is made up, and put together so that no scanner takes it for a leak."""

import re
from base64 import b64encode

import pytest
from hypothesis import given, settings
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
    ("Bearer `", RANDOM[:24], "`"),
    ("the bearer token is '", RANDOM[:24], "'"),
    ("Authorization: Token ", RANDOM[:40], ""),
    ("postgres://app:", "hun/ter+2", "@db.example/shop"),
    ("amqp://app:", "/a/b@c", "@mq.example/"),
    ("mysql://app:", "12/" + RANDOM[:20], "@db.example"),
    ("Authorization: Basic ", b64encode(b"app:hunter2").decode(), ""),
    ("{'Proxy-Authorization': 'basic ", b64encode("zoë:x".encode()).decode(), "'}"),
    *(
        (f"Authorization: {it}", RANDOM[:24], "")
        for it in ("", "Bot ", "SSWS ", "OAuth ", "Basic ")
    ),
    ("authorization: Zoho-oauthtoken ", f"1000.{RANDOM[:20]}.{RANDOM[:9]}", " was refused"),
    ("Authorization: ", "winter2024", " was refused"),
    ("Authorization: key=", RANDOM[:24], ""),
    ("Authorization: AWS4-HMAC-SHA256 Credential=a/b, Signature=", "9f86d081" * 8, ""),
    ("Authorization: Digest username=app, realm=shop, response=", "9f86d081" * 4, ", nc=1"),
    ("headers['Authorization'] = 'sso-key ", f"{RANDOM[:9]}:{RANDOM[:9]}", "'"),
    ("setHeader('Authorization', '", RANDOM[:24], "')"),
    ("https://", "9f86d081" * 5, "@git.example/shop.git"),
    ("https://", RANDOM[:20], ":@git.example"),
    ("curl -u app:", "hunter2", " https://a.example"),
    ("eyJ", f"{RANDOM[:33]}.eyJ{RANDOM[:40]}.{RANDOM[:40]}-_x", ""),
    ("eyJ", f"{RANDOM[:33]}..{RANDOM[:16]}.{RANDOM[:40]}.{RANDOM[:22]}", ""),
]
NAMED = [
    "DB_PASSWORD=«hunter2x9»",
    "A_PASSWORD=«hunter2!» B_PASSWORD=«MySecret1» if password == '«hunter2»':",
    "Set `DB_PASSWORD=«hunter2x9»`, then PGPASSWORD=«swordfish» psql.",
    "export AWS_SECRET_ACCESS_KEY=«/wJa1rXU7nF3MI/K7MDENG+bPxRf»",
    "DB_PASS=«p&ss,w0rd!»;DB_USER=app",
    "SECRET_KEY_BASE=«0f3a9c7e51» STRIPE_KEY=«a1B2c3D4e5F6g7H8i9» CI_TOKEN=«9f86d081884c»",
    '{"api_key": "«abcdefghijkl»", "user": "app", "clientSecret":"«s3cr3t»"}',
    r'"{\"password\": \"«hunter2»\"}"',
    r'password = "«hun\"ter»"; passphrase: ' + "'«correct horse battery»'",
    "password: str = '«swordfish»'",
    "os.environ['API_KEY'] = '«abcdefgh»', :password => '«swordfish»', secret := \"«abcd»\"",
    "db:\n  password: «swordfish»\n  POSTGRES_PASSWORD: «supersecret»\n",
    "spring.datasource.password=«swordfish»",
    "Server=db;Password=«swordfish»;User=app",
    "X-Api-Key: «k3y9a8b7c6» and **Password:** «Winter2024!» and API key: `«k3y9a8b7c6»`.",
    "/hook?access_token=«9f86d081884c»&page=2",
    "mysql --password=«swordfish» --token «9f86d081884c» <password>«hunter2x9»</password>",
    "//registry.example/:_authToken=«9f86d081-884c»",
    "mysql -u root -p«swordfish» shop && mysqldump -h db \\\n  -p'«two words»' shop | gzip",
    "sshpass -p «swordfish» ssh db; docker login -u me -p «hunter2» r.example; 7z x -p«abc» a.7z",
    'redis-cli -h db -a «swordfish» ping, sqlcmd -U sa -P "«Pa55 word»", mongosh -p «hunter2».',
    "ldapsearch -w «hunter2»; unzip -P «hunter2» a.zip; openssl rsa -passin pass:«swordfish»",
    "CREATE ROLE app WITH PASSWORD '«swordfish»'; alter user app encrypted password '«a b c d»';",
    "CREATE USER 'a'@'%' IDENTIFIED BY '«swordfish»'; CREATE USER scott IDENTIFIED BY «tiger»;",
    "alter user 'a'@'%' identified with caching_sha2_password by '«swordfish»';",
    "SET PASSWORD FOR app = '«swordfish»'; PASSWORD('«swordfish»'); WITH PASSWORD = N'«abcd»'",
    'The password is «hunter2». Its password was "«correct horse»", my password is: «123456»',
    "The password for the staging database is «Tr0ub4dor&3», so set the password to «p@ssword».",
    "The API key is `«k3y9a8b7c6»`, the token is now «9f86d081884c» and the secret is «s3cr3t».",
    "密码是DB_PASSWORD=«hunter2x9»。",
]
# What stands before each line of a key, and after it.
MARGINS = [
    *(("{n:6}\t", "\n"), ("{n:6}→", "\n"), ("{n} | ", "\n"), ("deploy/tls/key.pem-{n}-", "\n")),
    *(("-", "\n"), ("+", "\n"), ("-  # ", "\r\n"), ("// ", "\n"), (" * ", "\n"), ("-- ", "\n")),
    *(("", r"\\n"), ("", r"\\\\r\\\\n"), ("", " "), ("", "<br>"), ('  + "', '\\n"\n')),
    *(("2026-03-02T09:10:0{n}Z web-1 INFO ", "\n"), ('echo "', '" >> key.pem\n')),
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
    f"It has to start with {BEGIN}, or InvalidKeySpecException follows. See {'9f86d081' * 5}.",
    "http://host:8080/users/me@example.com http://host:${PORT}/a@b file://C:/Users/me@work",
    "Basic authentication, basic functionality, Authorization: Basic <credentials>, eyJhbGciOi...",
    "The password: it must be long. Check the password: wrong. One secret: nobody reads it.",
    "Password: unchanged\nThe token: expired\nThe key: value2 pairs. API key: rotated yesterday.",
    "DB_PASSWORD=<password> DB_PASSWORD=$DB_PASSWORD DB_PASSWORD=${PW:-x} DB_PASSWORD= API_KEY=...",
    "API_KEY=your-api-key-here SECRET=changeme TOKEN=xxxxxxxx PASSWORD=******** PASSWORD=$(cat pw)",
    '{"api_key": "…", "password": "", "secret": null, "token": "{{ token }}", "apiKey": "API_KEY"}',
    '{"password": "Enter your password", "secret": "my-secret", "private_key": "~/.ssh/id_rsa"}',
    "token: ${{ secrets.GITHUB_TOKEN }}\npassword: string\npassword: SecretStr\npassword=password",
    "password = getpass('Password: ') + ask('Secret: '); token = b64decode(raw); pwd=os.getcwd()",
    "API_KEY=os.environ['K']; password = form.password1; password=password2; secret: sha256",
    "private_key: Ed25519PrivateKey = Ed25519PrivateKey.generate(); if password == other2:",
    'max_tokens=4096, MAX_TOKEN=100000, token = "identifier", CACHE_KEY="user_v2_list", bypass=a1',
    "PWD=/home/user1/project2 PASSWORD_FILE=/run/secrets/db PASSWORD_MIN_LENGTH=12 FIRST_PASS=true",
    "Use --password to log in, or docker run --user 1000:1000 curl -u app:$PASSWORD",
    "Authorization: required. Authorization: uses OAuth2-compatible flows.",
    "Authorization: Bot $KEY, Authorization: RS256-signed",
    "{'Authorization': auth_header2, 'Authorization': base64encode(raw)}",
    "https://first.last2024@git.example ssh://deploy-user-01@host https://$GITHUB_TOKEN@github.com",
    "mysql -u root -p shop, mysql -P3306, mysql -p$PW, docker run --name mysql -p3306:3306",
    "Use sshpass -p with care: redis-cli -a leaks the password. mysql shop; mkdir -pv logs/today",
    "WITH PASSWORD '<password>', IDENTIFIED BY '${PW}', PASSWORD '%s', identified by 'name'",
    "The password is required, the password is base64-encoded, the password was `None`.",
    "The token is 'identifier', the secret is out, and we pass the password to hash_password2().",
    *(thought["thought"] for thought in TRACE["thoughts"]),
]


@pytest.mark.parametrize(("before", "secret", "after"), CREDENTIALS, ids=range(len(CREDENTIALS)))
@pytest.mark.parametrize("around", ["{}", "Use {}. Then retry.", 'KEY="{}"', "密钥{} 无效"])
def test_a_credential_is_masked_and_nothing_else(before, secret, after, around):
    assert mask(around.format(before + secret + after)) == around.format(before + MASK + after)


@pytest.mark.parametrize("marked", NAMED)
def test_a_named_secret_is_masked_and_nothing_else(marked):
    masked = re.sub("«.*?»", MASK, marked)
    assert [mask(re.sub("[«»]", "", marked)), mask(masked)] == [masked, masked]


@pytest.mark.parametrize(("margin", "line_end"), MARGINS)
@pytest.mark.parametrize("lines", [[*KEY_LINES, END], KEY_LINES[:2]], ids=["whole", "cut"])
def test_a_private_key_is_masked_however_it_is_quoted(margin, line_end, lines):
    quoted = "".join(margin.format(n=n) + it + line_end for n, it in enumerate([BEGIN, *lines]))
    masked = mask(f"See:\n{quoted}That is all.")
    assert not re.search("MII|a1B2|Zz9", masked)
    assert (masked.count(MASK), BEGIN in masked, END in masked) == (1, True, END in lines)
    assert masked.endswith(f"{line_end}That is all.")


def test_ordinary_text_is_left_alone():
    assert [mask(text) for text in ORDINARY] == ORDINARY


PIECES = sorted({piece for parts in CREDENTIALS for piece in (*parts, "".join(parts))} | {*" -_@"})
PIECES += [piece for marked in NAMED for piece in re.split("[«»]", marked)]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_masking_twice_changes_nothing_more(text):
    assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        *(("", "://a:"), ("://a:", "b:"), ("", "sk-"), ("", "SG.-"), ("", "bearer "), (BEGIN, " ")),
        *(("@", "://a:/"), ("@://a:", "b/"), (BEGIN, "\\"), ("", BEGIN), ("", "eyJ-")),
        *(("", "token="), ("token=", "."), ("", "password='a b "), ("token='", "key")),
        *(("", "mysql -u "), ("", "password is "), ("", "password for a "), ("", "password 'a ")),
        *(("", "Authorization: a b="), ("authorization:", "a."), ("@", "://aaaaaaaaaaaa:")),
        *(("token=new_", "key"), ("token=", "a."), ("password='{", "a "), ("token=", "a_")),
        *(
            ("password", " "),
            ("", "basic "),
            ("curl ", " -u a:<"),
            ("", "token=)"),
            ("token=", "\\"),
        ),
    ],
)
def test_a_mebibyte_of_near_misses_is_read_in_one_pass(start, repeated):
    """Quadratic work would run into the suite's time limit."""
    text = start + repeated * (2**20 // len(repeated))
    assert mask(text) == text
