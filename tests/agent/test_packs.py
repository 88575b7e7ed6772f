"""Packs only make a search quicker. They never change its answer."""

import os
import random
import shutil

import pytest

from council.agent import git_grep, packs
from council.agent.search import Searcher
from council.checkout.git import Git

PIECES = ["needle", "hay", "Needle", " ", "é", "\n", "\n", "\r\n", "x" * 9000, "y\n" * 40_000]
PATTERNS = [r"needle", r"^needle", r"hay$", r"^hay$", r"é", r"needle\s+hay", r"(?<!\s)needle", r"\Ahay", r"hay(?!\s)"]


@pytest.fixture(autouse=True)
def every_checkout_is_large(monkeypatch):
    monkeypatch.setattr(packs, "LEAST_FILES", 0)


def packed_bytes(checkout):
    return b"".join(path.read_bytes() for path in checkout.scratch.glob("packs/*"))


@pytest.mark.parametrize("seed", range(4))
def test_a_search_finds_the_same_with_and_without_packs(repo, monkeypatch, seed):
    chance = random.Random(seed)

    def content():
        text = "".join(chance.choices(PIECES, [9] * 8 + [2, 1], k=chance.randrange(7)))
        return text.encode(chance.choice(["utf-8"] * 6 + ["utf-16", "utf-8-sig"]))

    os.symlink("calc.py", repo.root / "link")
    repo.commit({f"d{n % 3}/é {n}.txt": content() for n in range(40)} | {"a.bin": b"\x89PNG\0needle"})
    repo.write({"d0/é 0.txt": content(), "new\nline.txt": content()})
    packed = Searcher(checkout := repo.checkout())
    found = [packed.grep(pattern) for pattern in PATTERNS]
    assert b"needle" in packed_bytes(checkout)
    monkeypatch.setattr(packs, "LEAST_FILES", 1000)
    assert found == list(map(Searcher(repo.checkout()).grep, PATTERNS))


def test_once_packed_a_search_leaves_the_checkout_alone(repo, monkeypatch):
    repo.commit({"a.txt": "hay\n", "b.txt": "hay\nneedle", "c.txt": "hay\n"})
    searcher, folders, real = Searcher(repo.checkout()), [], Git._process
    searcher.prepare()
    monkeypatch.setattr(Git, "_process", lambda git, *rest: folders.append(git.folder) or real(git, *rest))
    assert searcher.grep("needle")[0] == "b.txt\n2:\tneedle"
    assert folders and repo.root not in folders


def test_a_file_that_changes_after_packing_is_searched_as_it_was(repo):
    repo.commit({"a.txt": "needle\n"})
    searcher = Searcher(repo.checkout())
    searcher.prepare()
    repo.write({"a.txt": "hay\n", "calc.py": "needle\n"})
    assert searcher.grep("needle|hay")[0] == "a.txt\n1:\tneedle"


def test_hidden_files_and_the_targets_of_links_are_not_copied(repo, tmp_path):
    (tmp_path / "outside").write_text("canary")
    os.symlink(tmp_path / "outside", repo.root / "link")
    repo.commit({".env": "canary", "private/a.txt": "canary", "a.txt": "shown"})
    repo.write({"server.pem": "canary"})
    Searcher(checkout := repo.checkout(exclude=["private/"])).prepare()
    assert (b"shown" in packed_bytes(checkout), b"canary" in packed_bytes(checkout)) == (True, False)


@pytest.mark.parametrize("lack", ["over the limit", "little free space"])
def test_a_checkout_that_does_not_fit_is_searched_on_disk(repo, monkeypatch, lack):
    repo.commit({"a.txt": "hay\n" * 100_000 + "needle\n"})
    if lack == "over the limit":
        monkeypatch.setattr(packs, "MOST_BYTES", 300_000)
    else:
        usage = shutil.disk_usage(repo.root)._replace(free=3_000_000)
        monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    assert Searcher(checkout := repo.checkout()).grep("needle")[0] == "a.txt\n100001:\tneedle"
    assert packed_bytes(checkout) == b""


def test_a_file_behind_very_many_matches_is_found(repo):
    repo.commit({f"{n}.txt": "needle\n" * 30_000 for n in range(8)} | {"z.md": "needle\n"})
    assert Searcher(repo.checkout()).grep("needle", glob="*.md")[0] == "z.md\n1:\tneedle"


def test_a_match_past_the_end_of_a_pack_is_no_error(repo):
    repo.commit({"x.txt": "x", "y.txt": "y", "z.txt": "z"})
    assert Searcher(repo.checkout()).grep(r"\B$", glob="*.txt")[0] == "No matches."


def test_legacy_text_is_found_after_it_was_replaced_by_a_picture(repo):
    repo.commit({"a.c": 'return "在庫が足りません。入荷をお待ちください";\n'.encode("cp932")})
    searcher = Searcher(repo.checkout())
    searcher.prepare()
    repo.write({"a.c": b"\x89PNG\r\n\x1a\n" + bytes(range(256))})
    assert searcher.grep("在庫")[0].startswith("a.c\n1:")


@pytest.mark.parametrize("lost", ["the packs", "their folder"])
def test_a_search_does_without_packs_that_were_cleared_away(repo, lost):
    searcher = Searcher(checkout := repo.checkout())
    searcher.prepare()
    shutil.rmtree(checkout.scratch / "packs")
    if lost == "the packs":
        (checkout.scratch / "packs").mkdir()
    assert searcher.grep("def add")[0] == "calc.py\n1:\tdef add(a, b):"


def test_another_branch_that_came_and_went_while_packing_hides_nothing(repo, monkeypatch):
    repo.git("branch", "other")
    repo.commit({"calc.py": "needle\n"})
    real = packs._run_packers

    def on_the_other_branch(*arguments):
        repo.git("switch", "-q", "other")
        batches = real(*arguments)
        repo.git("switch", "-q", "main")
        return batches

    monkeypatch.setattr(packs, "_run_packers", on_the_other_branch)
    assert Searcher(repo.checkout()).grep("needle")[0] == "calc.py\n1:\tneedle"


def test_the_run_may_end_in_the_middle_of_the_scan(repo, monkeypatch):
    repo.commit({"a.txt": "SECRET_ACCESS_KEY\n"})
    checkout, real = repo.checkout(), git_grep.line_numbers

    def then_end(*arguments):
        yield from real(*arguments)
        checkout.close()

    monkeypatch.setattr(git_grep, "line_numbers", then_end)
    assert Searcher(checkout).prepare() is None


def test_nothing_is_packed_once_the_run_has_ended(repo, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    checkout = repo.checkout()
    checkout.close()
    Searcher(checkout).prepare()
    assert list(temporary.iterdir()) == []
