"""No tool shows a credential, or lets one be guessed."""

import json

import pytest

from council.agent import git_grep
from council.agent.search import Searcher
from council.checkout.git import Git, GitFailed, GitTimedOut
from council.errors import Refused
from council.util import limits
from tests.support.script import call, council, fix, read
from tests.support.secrets import KEY_LINES, SERVICE_ACCOUNT, SETTINGS, TOKEN, leaks

HIDDEN = {
    "deploy/ci-4f2a.json": SERVICE_ACCOUNT,
    "user.json": json.dumps({"type": "authorized_user", "refresh_token": "canary"}),
    "client.json": json.dumps({"installed": {"client_id": "1", "client_secret": "canary"}}),
    "registry.json": json.dumps({"auths": {"example.invalid": {"auth": "canary"}}}),
    "state.json": json.dumps({"version": 4, "terraform_version": "1.9", "serial": 1, "lineage": "canary"}),
    "sorted.json": json.dumps({"lineage": "0" * 36, "outputs": {"a": {"value": "canary"}}, "terraform_version": "1"}),
    "cluster.yaml": "apiVersion: v1\nkind: Config\nusers:\n- user:\n    token: canary\n",
    **dict.fromkeys(["terraform.tfstate", "a/terraform.tfstate.backup", ".aws/credentials", ".pgpass"], "canary\n"),
    **dict.fromkeys([".kube/config", ".docker/config.json", "prod.env", ".htpasswd"], "canary\n"),
    **dict.fromkeys([".aws/credentials.bak", "tls.key.old", "a.tfstate~", "prod.env.orig", ".pgpass.prod"], "canary\n"),
    **dict.fromkeys(["db/pgpass", ".azure/accessTokens.json"], "canary\n"),
    "staging.yaml": "# Staging\n---\nkind: Config\napiVersion: v1\nusers:\n- user:\n    token: canary\n",
}


async def test_files_of_credentials_are_hidden_and_never_stored(repo, look):
    repo.write(HIDDEN)
    assert [file.content for file in repo.checkout().tree.baseline.changed.values()] == [None] * len(HIDDEN)
    repo.commit(HIDDEN)
    assert await look("glob", pattern="**") == "calc.py"
    assert await look("grep", pattern="canary") == "No matches."
    for path in HIDDEN:
        assert "not available" in await look("read", path=path)
    repo.git("rm", "-q", *HIDDEN)
    repo.commit({"calc.py": "x = 1\n"})
    for rev in ("HEAD", "HEAD~1", *(f"HEAD~1:{path}" for path in HIDDEN)):
        assert "canary" not in await look("history", command="show", rev=rev)
    assert "canary" not in await look("history", command="blame", rev="HEAD~1", path="user.json")
    assert "+x = 1" in await look("history", command="show")


async def test_code_about_credentials_stays_readable(repo, look):
    files = {
        "credentials.py": 'KIND = {"type": "service_account", "private_key": key}\n',
        "aws/credentials/provider.go": "package credentials\n",
        "tfstate.go": "package tfstate\n",
        "kubeconfig/load.go": "package kubeconfig\n",
        "example.env": "A=1\n",
        ".pgpass.example": "host:port\n",
        "pgpass/read.go.orig": "package pgpass\n",
        "schema.json": '{"properties": {"type": "service_account", "private_key": "string"}}\n',
    }
    repo.write(files)
    for path, text in files.items():
        assert (await look("read", path=path)).endswith("1\t" + text.strip())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_every_tool_masks_and_keeps_the_line_numbers(repo, look, encoding):
    repo.write({".git/info/attributes": "* diff\n"})
    repo.commit({"settings.txt": SETTINGS.encode(encoding)}, f"Use {TOKEN}\n\n{SETTINGS}")
    repo.write({"settings.txt": SETTINGS.replace("LAST = 1", "LAST = 2").encode(encoding)})
    last = SETTINGS.count("\n")
    for name, arguments, expected in [
        ("read", {"path": "settings.txt"}, f"{last}\tLAST = 2"),
        ("read", {"path": "settings.txt", "offset": 10}, f"{last}\tLAST = 2"),
        ("grep", {"pattern": "."}, f"{last}:\tLAST = 2"),
        ("grep", {"pattern": "LAST", "context": 5}, f"{last}:\tLAST = 2"),
        ("history", {"command": "log"}, "Use ["),
        ("history", {"command": "show"}, "+RETRIES = 1"),
        ("history", {"command": "show", "rev": "HEAD:settings.txt"}, f"{last}\tLAST = 1"),
        ("history", {"command": "diff"}, "+LAST = 2"),
        ("history", {"command": "blame", "path": "settings.txt", "offset": 10}, f"{last}) LAST = 2"),
    ]:
        shown = await look(name, **arguments)
        assert (leaks(shown), expected in shown) == ([], True), arguments


async def test_a_token_is_masked_before_its_line_is_cut(repo, look):
    # git cuts the line that it names after a hunk's numbers at 80 characters.
    text = f"{'a' * 55} {TOKEN}\n" + "\n" * 5 + "1\n" + f"{'b' * 975} {TOKEN} {'c' * 480} needle {'d' * 2000}\n"
    repo.commit({"a.txt": text})
    repo.write({"a.txt": text.replace("\n1\n", "\n2\n")})
    shown = [await look("read", path="a.txt"), await look("grep", pattern="needle")]
    shown += [await look("history", command=command, path="a.txt") for command in ("diff", "show", "blame")]
    assert all("characters cut" in each for each in shown)
    assert leaks("".join(shown)) == []


@pytest.mark.parametrize("where", ["tracked", "untracked", "too large to read", "not scanned"])
@pytest.mark.parametrize("guess", ["{}", '{}|TOKEN = "[^g]', "(*LIMIT_MATCH=1000){}(.*)*(.*)*[!?]"])
async def test_grep_answers_a_right_guess_as_it_does_a_wrong_one(repo, look, monkeypatch, where, guess):
    (repo.write if where == "untracked" else repo.commit)({"app/settings.py": SETTINGS})
    if where == "too large to read":
        monkeypatch.setattr(limits, "FILE_BYTES", 100)
    if where == "not scanned":
        guess = guess.replace("(.*)*", "")
        monkeypatch.setattr(git_grep, "matching_names", failing_to_scan(git_grep.matching_names))
    for right in (TOKEN[:6], KEY_LINES[3][:4]):
        answer = await look("grep", pattern=guess.format(rf"\Q{right}\E"), path="app")
        assert answer == await look("grep", pattern=guess.format(rf"\Q{right[:-1]}~\E"), path="app")
    expected = "may not have been searched" if where == "not scanned" else "3:\tRETRIES"
    assert expected in await look("grep", pattern="RETRIES")


@pytest.mark.parametrize("has_pcre", [True, False])
@pytest.mark.usefixtures("either_narrowing")
def test_a_guess_tells_nothing_once_the_scan_is_done(repo, monkeypatch, has_pcre):
    repo.commit({"settings.py": SETTINGS})
    real = Git.lines

    def without_pcre(git, *arguments, **options):
        if "-P" in arguments:
            raise GitFailed("cannot use Perl-compatible regexes when not compiled with USE_LIBPCRE")
        return real(git, *arguments, **options)

    monkeypatch.setattr(Git, "lines", real if has_pcre else without_pcre)
    searcher = Searcher(repo.checkout())
    searcher.prepare()
    right, wrong = (searcher.grep(f'{start}|TOKEN = "[^g]')[0] for start in (TOKEN[:6], "ghp_~"))
    assert (right, "council-masked" in right) == (wrong, True)


def answers(searcher, guess):
    found = []
    for start in (TOKEN[:6], "ghp_~~"):
        try:
            found.append(searcher.grep(guess.format(start))[0])
        except Refused as error:
            found.append(str(error))
    return found


FAILS_IF_RIGHT = "(*LIMIT_MATCH=1000){}(.*)*(.*)*[!?]"


@pytest.mark.usefixtures("either_narrowing")
def test_a_guess_tells_nothing_about_a_binary_file(repo):
    repo.commit({"cache.bin": b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4 + f" {TOKEN} ".encode()})
    assert answers(Searcher(repo.checkout()), FAILS_IF_RIGHT) == ["No matches."] * 2


@pytest.mark.usefixtures("either_narrowing")
def test_a_guess_tells_nothing_about_a_hidden_file(repo):
    repo.commit({".env": f"TOKEN={TOKEN}\n", "private/a.txt": f"{TOKEN}\n", "notes.txt": "needle\n"})
    searcher = Searcher(repo.checkout(exclude=["private/"]))
    assert answers(searcher, FAILS_IF_RIGHT) == ["No matches."] * 2
    assert answers(searcher, FAILS_IF_RIGHT + "|needle") == ["notes.txt\n1:\tneedle"] * 2


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    "case", ["skip-worktree", "assume-unchanged", "dropped from the index", "ignored", "on another branch"]
)
@pytest.mark.usefixtures("either_narrowing")
def test_a_secret_that_git_passed_over_in_the_scan_stays_masked(repo, monkeypatch, case, is_large):
    if is_large:
        monkeypatch.setattr(limits, "FILE_BYTES", 100)
        monkeypatch.setattr(limits, "KEY_BYTES", 100)
    repo.git("branch", "other")
    if case == "assume-unchanged":
        repo.commit({"settings.py": "TOKEN = None\n"})
    (repo.write if case in ("ignored", "assume-unchanged") else repo.commit)({"settings.py": SETTINGS})
    if case in ("skip-worktree", "assume-unchanged"):
        repo.git("update-index", f"--{case}", "settings.py")
    elif case == "dropped from the index":
        repo.git("rm", "-q", "--cached", "settings.py")
    searcher = Searcher(repo.checkout())
    if case == "ignored":
        repo.write({".gitignore": "settings.py\n"})
    elif case == "on another branch":
        repo.git("checkout", "-q", "other")
    searcher.prepare()
    repo.write({".gitignore": ""})
    if case in ("skip-worktree", "assume-unchanged"):
        repo.git("update-index", f"--no-{case}", "settings.py")
    repo.git(*(["checkout", "-q", "main"] if case == "on another branch" else ["add", "settings.py"]))
    shown = searcher.grep("TOKEN")[0]
    assert (leaks(shown), "council-masked" in shown) == ([], True)
    assert answers(searcher, FAILS_IF_RIGHT) == ["No matches."] * 2


def failing_to_scan(matching_names):
    def run(git, arguments):
        if "PRIVATE KEY" in " ".join(arguments):
            raise GitTimedOut("too slow")
        return matching_names(git, arguments)

    return run


async def test_a_key_is_masked_across_the_pieces_of_a_large_file(repo, look, monkeypatch):
    repo.commit({"dump.sql": SETTINGS * 3})
    monkeypatch.setattr(limits, "FILE_BYTES", 500)
    shown = await look("grep", pattern=".", path="dump.sql")
    assert (leaks(shown), shown.count("LAST = 1")) == ([], 3)


async def test_no_request_of_a_council_holds_a_secret(repo, convene, server):
    repo.commit({"settings.py": SETTINGS})
    looks = [read("settings.py"), call("grep", pattern="TOKEN")]
    edits = [("RETRIES = 2", "RETRIES = 1"), ("LAST = 2", "LAST = 1"), ("LAST = 3", "LAST = 1")]
    server.script = council(*([*looks, fix(new, old, "settings.py")] for new, old in edits))
    report = await convene()
    assert "+LAST = 3" in next(asked.prompt for asked in server.requests if asked.is_judge)
    assert leaks(json.dumps([asked.body for asked in server.requests])) == []
    repo.git("apply", input=report.approaches[0].patch.encode())
