import base64
import json
import subprocess

import pytest

from council.checkout.edits import fix_from_edits
from council.data.fix import Edit
from council.integrations.github.comment_body import scrubbed
from council.source.secrets import MASK, SIGNS_OF_A_SECRET, masked, masked_diff
from tests.support.secrets import BEGIN, END, KEY, KEY_LINES, TOKEN, leaks, noise

TOKENS = [
    ("", TOKEN, ""),
    ("", "github" + "_pat_" + noise(82), ""),
    ("", "glpat" + "-" + noise(20), ""),
    ("", "sk" + "-ant-api03-" + noise(90), ""),
    ("", "sk" + "-" + noise(48), ""),
    ("", "hf" + "_" + noise(34), ""),
    ("", "AK" + "IA" + noise(16).upper(), ""),
    ("aws_secret_access_key = ", noise(40), ""),
    ('"SecretAccessKey": "', noise(40), '"'),
    ("", "AI" + "za" + noise(35), ""),
    ("", "xox" + "b-1234-" + noise(30), ""),
    ("", "sk" + "_live_" + noise(24), ""),
    ("bot123456789:", "AA" + "F" + noise(32), "/getMe"),
    ("", "npm" + "_" + noise(36), ""),
    ("", f"eyJ{noise(30)}.eyJ{noise(60)}.{noise(43)}", ""),
    ("client-key-data: ", base64.b64encode(KEY.encode()).decode(), ""),
    ("postgres://app:", noise(16), "@db/app"),
    ("postgres://app:", "p$" + noise(16), "@db/app"),
    ("https:\\/\\/app:", noise(16), "@db"),
    ('AWS_SECRET_ACCESS_KEY: str = "', noise(40), '"'),
    ('environ["AWS_SECRET_ACCESS_KEY"] = "', noise(40), '"'),
    ('getenv("AWS_SECRET_ACCESS_KEY", "', noise(40), '")'),
    (":secret_access_key => '", noise(40), "'"),
    ('secretKey := "', noise(40), '"'),
    ("fs.s3a.secret.key\t=\t", noise(40), ""),
    ("- name: AWS_SECRET_ACCESS_KEY\n  value: ", noise(40), ""),
    ('\\"SessionToken\\": \\"', noise(300), '\\"'),
    ("SharedAccessKey=", noise(43) + "=", ";"),
    ("discord.com/api/webhooks/123/", noise(68), ""),
    *((before, TOKEN, "") for before in ("\x1b[1;31m", "\\u001b[0m", "\\x00", "\\0", "login -p")),
]


@pytest.mark.parametrize(("before", "token", "after"), TOKENS, ids=range(len(TOKENS)))
def test_a_token_is_masked_wherever_it_stands(before, token, after):
    for left, right in [("", ""), ('x = "', '"\n'), ("+", "\r\n"), ("a\\n", "\\n"), ("Bearer%20", "&b")]:
        text = left + before + token + after + right
        assert MASK.sub("#", masked(text)) == left + before + "#" + after + right
        assert scrubbed(text) == left + before + "[redacted]" + after + right


def test_the_secret_beside_an_aws_key_id_is_masked():
    assert MASK.sub("#", masked(f"AK{'IA'}{noise(16).upper()},{noise(40)}\n")) == "#,#\n"


@pytest.mark.parametrize("dialect", ["-P", "-E"])
def test_git_finds_every_text_that_is_masked(tmp_path, dialect):
    for number, text in enumerate([KEY, *map("".join, TOKENS)]):
        (tmp_path / str(number)).write_text(text)
    (tmp_path / "plain").write_text("x = 1\n")
    command = ["git", "grep", "--no-index", "-L", dialect, *(f"-e{sign}" for sign in SIGNS_OF_A_SECRET)]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).stdout == b"plain\n"


def each_line(form):
    return "".join(form.format(line) + "\n" for line in KEY.splitlines())


KEYS = {
    "plain": KEY,
    "crlf": KEY.replace("\n", "\r\n"),
    "yaml": "key: |\n" + each_line("    {}"),
    "comment": each_line("// {}"),
    "joined": each_line('  "{}\\n" +'),
    "appended": each_line('builder.append("{}").append("\\n");'),
    "bytes": each_line('    b"{}\\n"'),
    "json": json.dumps({"key": KEY}),
    "json twice": json.dumps(json.dumps({"key": KEY}).replace("/", "\\/")),
    "one line": KEY.replace("\n", " "),
    "no breaks": KEY.replace("\n", ""),
    "encrypted": KEY.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B2C3D\n\n", 1),
    "pgp": KEY.replace("PRIVATE KEY", "PGP PRIVATE KEY BLOCK"),
    "no footer": "\n".join([BEGIN, *KEY_LINES[:5]]),
}


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_a_key_is_masked_however_it_is_written(key):
    shown = masked(f"first = 1\n{key}\nlast = 2\n")
    assert leaks(shown) == []
    assert (shown.count("\n"), shown[:10], shown[-9:]) == (key.count("\n") + 3, "first = 1\n", "last = 2\n")
    assert masked(shown) == shown


@pytest.mark.parametrize("name", ["plain", "crlf", "yaml", "joined", "bytes"])
def test_a_hunk_may_show_any_part_of_a_key(name):
    lines = KEYS[name].splitlines(keepends=True)
    for start in range(len(lines)):
        hunk = "@@ -1 +1 @@\n" + "".join("+" + line for line in lines[start : start + 3])
        shown = masked_diff(hunk)
        assert (leaks(shown), shown.count("\n+")) == ([], hunk.count("\n+"))


@pytest.mark.parametrize(
    "text",
    [
        f'HEADER = "{BEGIN}"\n# {"=" * 70}\nbody = parsePkcs8PrivateKeyFromEncodedString\nFOOTER = "{END}"\n',
        f'pem.replace("{BEGIN}", "")\n   .replace("{END}", "")\n',
        f"{BEGIN}\n...\n{END}\n",
        f'if line == "{BEGIN}":\n    pass\n' + KEY.replace("PRIVATE KEY", "CERTIFICATE"),
        'class="task-admin-panel-with-a-long-name" prefix = "ghp_" url = f"postgres://{user}:{the_password}@db"',
        "postgres://app:$DATABASE_PASSWORD@db sign(secret_key, theBodyOfTheRequestOnceItHasBeenNormalised)",
    ],
    ids=range(6),
)
def test_text_that_only_mentions_secrets_is_untouched(text):
    assert masked(text) == text


def test_a_comment_hides_the_end_of_a_key_and_keeps_a_checksum():
    hunk = "@@ -1 +1 @@\n" + "".join(f" {line}\n" for line in [*KEY_LINES[-2:], END]) + "-a\n+b\n"
    assert leaks(scrubbed(hunk)) == []
    checksum = f'+  "integrity": "sha512-{noise(86)}=="\n'
    assert scrubbed(checksum) == checksum


@pytest.mark.parametrize("piece", ["\\", "-", " ", "://", "eyJ", "a", "\n"])
def test_a_long_repetition_ends(piece):
    text = f"{BEGIN} x {piece * 300_000}"
    assert masked_diff(text + " last").endswith(" last")


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
@pytest.mark.parametrize("value", [TOKEN, "harmless"], ids=["token", "none"])
def test_a_comment_holds_no_secret_packed_in_a_binary_patch(repo, encoding, value):
    repo.write({"a.txt": (f"{value}\n" + "far from the edit\n" * 9 + "café = 1\n").encode(encoding)})
    patch = fix_from_edits(repo.checkout(), [Edit(path="a.txt", old="= 1", new="= 2")]).patch
    assert patch.count("\nliteral ") == 2
    assert scrubbed(patch) == (patch.partition("literal ")[0] + "[redacted]\n\n" * 2 if value == TOKEN else patch)
