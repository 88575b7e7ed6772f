"""A fix is judged by the tests as they were, so its edits to them are left out of the run."""

import configparser
import json
import re
import tomllib

from council.ballot import FileChange
from council.paths import is_test
from council.text import decode

_CONFIGURATION = re.compile(
    r"""(^|/)( \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | \.coveragerc | (site|user)customize\.py
             | (jest|vitest|karma|playwright|cypress|ava)\.(config|conf|setup|workspace)\.[\w.]+ | setupTests\.\w+
             | \.mocharc[.\w]* | phpunit\.xml(\.dist)? | \.rspec | (pytest|unittest)(\.py|/__(init|main)__\.py) )$""",
    re.X,
)


def separate(changes: list[FileChange], command: str) -> tuple[list[FileChange], list[str]]:
    """The changes to run with, and the paths of those left out."""
    left_out = [change.path for change in changes if _alters_tests(change, command)]
    return [change for change in changes if change.path not in left_out], left_out


def _alters_tests(change: FileChange, command: str) -> bool:
    name = change.path.rpartition("/")[2]
    if is_test(change.path) or _CONFIGURATION.search(change.path):
        return True
    if name.lower() in ("makefile", "gnumakefile"):
        before, after = (_test_rules(data, command) for data in (change.before, change.after))
        return bool(re.search(r"\bmake\b", command)) and before != after
    return _test_settings(name, change.before) != _test_settings(name, change.after)


def _test_rules(makefile: bytes | None, command: str) -> list[str]:
    """The rules and variables that speak of tests, and the targets that the command names. The rest is the build."""
    entries = re.findall(r"^[^\t\n].*(?:(?:(?<=\\)\n|\n+\t).*)*", decode(makefile or b"").replace("\r", ""), re.M)
    return [
        entry
        for entry in entries
        if re.search("test|check", entry, re.I) or set(entry.partition(":")[0].split()) & set(command.split())
    ]


def _test_settings(name: str, data: bytes | None) -> object:
    """Of a file with several jobs, the part that governs tests."""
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
    except (ValueError, AttributeError, configparser.Error):
        pass
    return None
