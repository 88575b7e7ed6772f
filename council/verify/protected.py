"""A fix is judged by the tests as they were, so its edits to them are left out of the run."""

import configparser
import json
import re
import tomllib
from contextlib import suppress
from pathlib import PurePosixPath

from council.checkout.tree import Checkout
from council.data.fix import FileChange
from council.errors import Refused
from council.source.encoding import decode
from council.source.paths import folder_of_tests, has_test_name, is_test
from council.source.syntax import language_of
from council.verify.inline_tests import with_inline_tests_restored

_MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml", "CMakeLists.txt")
_CONFIGURATION = re.compile(
    r"""(^|/)( \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | \.coveragerc | (site|user)customize\.py
             | conftest\.py | run_?tests?\.\w+
             | (jest|vitest|karma|playwright|cypress|ava)\.(config|conf|setup|workspace)\.[\w.]+ | setupTests\.\w+
             | \.mocharc[.\w]* | phpunit\.xml(\.dist)? | \.rspec | (pytest|unittest)(\.py|/__(init|main)__\.py) )$""",
    re.X,
)
# For git grep: a line that imports something, and not a comment that merely has such a word.
_IMPORT = (
    r"^[[:blank:]]*(import |from [^ ]+ import |# *include *[\"<])"
    r"|^[^#/]*\b(from|import|require|include)(_[a-z]+)?[ (]*[\"'`]"
)


def without_test_edits(
    checkout: Checkout, changes: list[FileChange], command: str
) -> tuple[list[FileChange], list[str]]:
    """The changes to run with, and the paths of those left out in whole or in part."""
    kept = [with_inline_tests_restored(change) for change in changes if not _alters_tests(checkout, change, command)]
    left_out = [change.path for change in changes if change not in kept]
    return [change for change in kept if change.before != change.after or change.new_mode], left_out


def _belongs_to_tests(checkout: Checkout, change: FileChange, command: str) -> bool:
    """A name is not enough: `stats/t_test.py` and `web/test/client.py` may be the product."""
    path = change.path
    if not has_test_name(path):
        return False
    if is_test(path, (change.before or change.after or b"").decode(errors="replace")) or path in command.split():
        return not _is_imported_by_product(checkout, path)
    if not (folder := folder_of_tests(path)):
        return False
    parent = folder.rpartition("/")[0]
    is_at_top = not parent or any(f"{parent}/{name}" in checkout.files for name in _MANIFESTS)
    if _is_imported_by_product(checkout, path):
        return False
    return _holds_tests(checkout, folder) or (is_at_top and not _is_imported_by_product(checkout, folder))


def _holds_tests(checkout: Checkout, folder: str) -> bool:
    inside = (name for name in checkout.files if name.startswith(folder + "/"))
    for name in (name for name in inside if has_test_name(name.rpartition("/")[2])):
        with suppress(Refused):
            if not name.endswith(".py") or is_test(name, checkout.tree.read(name).decode(errors="replace")):
                return True
    return False


def _is_imported_by_product(checkout: Checkout, path: str) -> bool:
    *folders, stem = map(re.escape, PurePosixPath(path).with_suffix("").parts)
    # A plain name such as `client` needs its folder with it.
    name = stem if not folders or "test" in stem.lower() else f"{folders[-1]}([./]| import .*){stem}"
    patterns = ("-e", _IMPORT, "--and", "-e", rf"\b{name}\b".replace(r"\-", "-"))
    found = checkout.repository.git.names("grep", "-I", "-l", "-z", "-E", *patterns)
    return any(language_of(other) and not has_test_name(other) and not _CONFIGURATION.search(other) for other in found)


def _alters_tests(checkout: Checkout, change: FileChange, command: str) -> bool:
    name = change.path.rpartition("/")[2]
    if _CONFIGURATION.search(change.path) or _belongs_to_tests(checkout, change, command):
        return True
    if name.lower() in ("makefile", "gnumakefile"):
        before, after = (_test_rules(data, command) for data in (change.before, change.after))
        return bool(re.search(r"\bmake\b", command)) and before != after
    return _test_settings(name, change.before) != _test_settings(name, change.after)


def _test_rules(makefile: bytes | None, command: str) -> list[str]:
    """The rules and variables that mention tests, and the targets that the command names. The rest is the build."""
    entries = re.findall(r"^[^\t\n].*(?:(?:(?<=\\)\n|\n+\t).*)*", decode(makefile or b"").replace("\r", ""), re.M)
    return [
        entry
        for entry in entries
        if re.search("test|check", entry, re.I) or set(entry.partition(":")[0].split()) & set(command.split())
    ]


def _test_settings(name: str, data: bytes | None) -> object:
    """The test settings in a file that also configures other things."""
    try:
        if name == "pyproject.toml":
            tools = tomllib.loads(decode(data or b"")).get("tool", {})
            return [tools.get(key) for key in ("pytest", "tox", "coverage")]
        if name == "package.json":
            package = json.loads(decode(data or b"{}"))
            scripts = {key: value for key, value in package.get("scripts", {}).items() if "test" in key}
            return scripts, [package.get(key) for key in ("jest", "mocha", "ava", "vitest")]
        if name == "setup.cfg":
            parser = configparser.RawConfigParser()
            parser.read_string(decode(data or b""))
            return {key: dict(parser[key]) for key in parser if re.match("tool:pytest|tox|coverage", key)}
    except (ValueError, AttributeError, TypeError, configparser.Error):
        pass
    except RecursionError:
        return data  # The test runner may read what we cannot, so any change counts.
    return None
