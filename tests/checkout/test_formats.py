"""An edit that breaks a file is handed back, and one that is valid in the file's own dialect is not."""

import json
import sys

import pytest

from council.checkout.edits import fix_from_edits
from council.checkout.writing import write_all
from council.data.fix import Edit
from council.errors import Refused

NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": ["x = 1"]}]}, indent=1)
MAKEFILE = "CC = cc\n\nall: a\n\techo a\n\nb:\n"
SCRIPT = "#!/bin/sh\nset -e\ncd app\nexec ./serve\n"


def plan(repo, path, before, old, new):
    repo.write({path: before} if before else {})
    return fix_from_edits(repo.checkout(), [Edit(path=path, old=old, new=new)])


@pytest.mark.parametrize(
    ("path", "before", "old", "new"),
    [
        ("a.ipynb", NOTEBOOK, "x = 1", "x = 1\ny = 2"),
        ("a.ipynb", "", "", NOTEBOOK[:-1]),
        ("a.yaml", "a: 1\nb: 2\n", "b: 2", "  b: 2"),
        ("a.YML", "a: &x 1\nb: *x\n", "&x ", ""),
        ("a.yml", "", "", "a: [1\n"),
        ("ci.yml", "run: ${{ a }}\n", "${{ a }}", "echo: ${{ a }}"),
        ("play.yml", "a: |\n  {% if x %}y{% endif %}\nb: 1\n", "b: 1", "b: c: d"),
        ("templates/a.yml", 'a: "{{ x }}"\nb: 1\n', "b: 1", " b: 1"),
        ("package.json", '{"a": 1}', "1", "1 // why\n"),
        ("tsconfig.json", '{"a": 1}', "1", "1 // why"),
        ("other.json", '{"a": 1 /* why */}', "1", '1 "b": 2'),
        ("a.jsonc", '{"a": 1}', '"a": 1', ","),
        ("a.py", "print 'a'\nf(1)\n", "f(1)", "f(1"),
    ],
)
def test_broken_syntax_is_handed_back(repo, path, before, old, new):
    with pytest.raises(Refused, match="syntax error"):
        plan(repo, path, before, old, new)


@pytest.mark.parametrize(
    ("path", "before", "old", "new"),
    [
        ("a.ipynb", NOTEBOOK, "x = 1", "x = 1\\ny = 2"),
        ("a.yaml", "a: 1\n", "1", "!Ref b\n---\nc: &x {d: 1}\ne:\n  <<: *x"),
        ("chart/templates/a.yaml", "a: 1\n", "1", "{{ .Values.a }}-b"),
        ("chart/templates/a.yaml", 'a: "{{ x }}"\nb: 1\n', "b: 1", "{{- if y }}\nb: 1\n{{- end }}"),
        ("chart/templates/a.yaml", "{{ include x }}\n# end\n", "# end", "b: 1"),
        ("Makefile.win", "a:\n\techo a\nb:\n    echo b\n", "echo b", "echo b\n    echo c"),
        ("a.yml", "", "", "{% if a %}\nb: 1\n{% endif %}\n"),
        ("tsconfig.json", '{"a": 1}', "1", '1, // why\n"b": "http://c/*", /* "d" */'),
        ("web/tsconfig.build.json", '{"a": [1]}', "1", "1, // why\n"),
        (".vscode/launch.json", '{"a": 1}', "1", "1 // why\n"),
        ("other.json", '{"a": 1 /* why */}', "1", "2 // and why\n"),
        ("Makefile", MAKEFILE, "echo a", "echo a \\\n    b\n\techo c\n  # why"),
        ("Makefile", MAKEFILE, "    echo a\n", "    echo a\n    echo b\n"),
        ("Makefile", MAKEFILE, "b:\n", "ifdef X\n  CC = gcc\n  $(info a)\n  ifdef Y\n  endif\nendif\n"),
        ("Makefile", MAKEFILE, "b:\n", "define HELP\nusage:\n    make all\nendef\n"),
        ("Makefile", MAKEFILE, "CC = cc", "CC := a:b\n  LD = ld"),
    ],
)
def test_what_the_format_allows_is_accepted(repo, path, before, old, new):
    assert plan(repo, path, before, old, new).changes


@pytest.mark.parametrize("path", ["Makefile", "lib/rules.mk", "Makefile.linux", "config.mak"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("echo a", "echo a\n    echo b"),
        ("echo a", "echo a\n\n    echo b: c"),
        ("echo a", "echo a\n    DEBUG=1 ./run"),
        ("echo a", "echo a\nifdef X\n    $(CC) -o a\nendif"),
        ("\techo a", " \techo a"),
        ("b:\n", "b: \\\n  c\n    echo b\n"),
    ],
)
def test_a_recipe_is_never_indented_with_spaces(repo, path, old, new):
    with pytest.raises(Refused, match="tab"):
        plan(repo, path, MAKEFILE, old, new)


NEWER = [
    (12, 'x = f"{"no"} values"'),
    (12, "x = f'{'\\n'.join([])}'"),
    (12, 'x = f"{\n    1\n}"'),
    (12, "type X[T] = list[T]"),
    (12, "def f[T](x: T): ..."),
    (12, "class C[\n    T\n]: ..."),
    (14, 'x = t"{1}"'),
    (14, "try: ...\nexcept KeyError, OSError: ..."),
]


@pytest.mark.parametrize(("minor", "new"), [case for case in NEWER if (3, case[0]) > sys.version_info])
def test_syntax_newer_than_ours_is_for_projects_that_have_it(repo, minor, new):
    repo.write({"pyproject.toml": f'[project]\nrequires-python = ">=3.{minor}"\n', ".python-version": "3.14\n"})
    assert "not fully checked" in plan(repo, "app/a.py", "x = 1\n", "x = 1", new).notes[0]
    for broken in (f"{new}\ny = (", "if x == f'{x}'\n    pass"):
        with pytest.raises(Refused, match="syntax error"):
            plan(repo, "app/a.py", "x = 1\n", "x = 1", broken)
    repo.write({"app/pyproject.toml": f'[project]\nrequires-python = ">=3.{minor - 1}"\n'})
    with pytest.raises(Refused, match="syntax error"):
        plan(repo, "app/a.py", "x = 1\n", "x = 1", new)


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="It needs syntax that is newer than ours.")
@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[project]\nrequires-python = '<3.16, >= 3.14.1'\n"},
        {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.14"\n'},
        {"setup.cfg": "[options]\npython_requires = >=3.14\n"},
        {"setup.py": 'setup(name="a", python_requires="~=3.14")\n'},
        {"pyproject.toml": "[tool.ruff]\n", ".python-version": "3.14.2\n"},
    ],
)
def test_each_way_to_name_the_projects_python(repo, files):
    with pytest.raises(Refused, match="syntax error"):
        plan(repo, "a.py", "", "", 'x = t"{1}"\n')
    repo.write(files)
    assert plan(repo, "a.py", "", "", 'x = t"{1}"\n').changes


def moving(repo, before, path, new):
    repo.write({"start.sh": before})
    (repo.root / "start.sh").chmod(0o755)
    return fix_from_edits(repo.checkout(), [Edit(path=path, new=new), Edit(path="start.sh", delete=True)])


@pytest.mark.parametrize(
    ("path", "new"), [("bin/start.sh", SCRIPT), ("run", SCRIPT.replace("app", "../app")), ("bin/start.sh", "serve\n")]
)
def test_a_moved_script_stays_executable(repo, path, new):
    fix = moving(repo, SCRIPT, path, new)
    write_all(repo.root, fix.changes)
    assert ((repo.root / path).stat().st_mode & 0o777, "new file mode 100755" in fix.patch) == (0o755, True)


def test_a_moved_file_keeps_its_bytes(repo):
    before = b"\xef\xbb\xbf" + SCRIPT.replace("\n", "\r\n").encode()
    assert moving(repo, before, "bin/start.sh", SCRIPT).changes[0].after == before


def test_another_file_does_not_take_the_mode_and_that_is_said(repo):
    fix = moving(repo, SCRIPT, "serve.py", "#!/usr/bin/env python\nserve()\n")
    assert fix.changes[0].mode is None
    assert "start.sh was executable, and serve.py is not." in fix.notes


def test_a_file_that_never_parsed_can_be_moved(repo):
    repo.write({"old.py": "print 'a'\n"})
    edits = [Edit(path="old.py", delete=True), Edit(path="new.py", new="print 'a'\n")]
    assert len(fix_from_edits(repo.checkout(), edits).changes) == 2


def test_very_deep_json_is_handed_back_unless_it_was_so_before(repo):
    deep = "[" * 200_000 + "]" * 200_000
    with pytest.raises(Refused, match="nested too deeply"):
        plan(repo, "package.json", '{"a": 1}', "1", deep)
    assert plan(repo, "package.json", f'{{"a": 1, "b": {deep}}}', "1", "2").changes
