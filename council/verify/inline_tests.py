"""Puts back the tests that live inside source files: doctests, and Rust's test modules and functions."""

import ast
import re
from collections.abc import Iterator

from council.data.fix import FileChange
from council.source.syntax import parse_python

# A top-level test module or function, which ends on its own line or at the first brace in column one.
_RUST_TESTS = re.compile(
    rb"^(?:#\[.*\]\r?\n)*#\[(?:cfg\((?:all\()?|\w+::)?test\b.*?\]\s*(?:#\[.*\]\s*)*(?:pub )?(?:async )?(?:mod|fn) (\w+)"
    rb"[^{;]*\{(?:.*\}(?=\r?$)|\s*\n(?s:.*?)^\})",
    re.M,
)
_RUST_EXAMPLE = re.compile(rb"^[ \t]*//[/!] ?```(?s:.*?)//[/!] ?```", re.M)
_DOCTEST = re.compile(rb"^[ \t]*>>> .*(?:\n[ \t]*(?!\"\"\"|\'\'\'|```)\S.*)*", re.M)
_SCOPES = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def with_inline_tests_restored(change: FileChange) -> FileChange:
    before, after = change.before, change.after
    if not before or not after:
        return change
    if change.path.endswith(".rs"):
        after = _restore_rust(before, after)
    elif not set(_DOCTEST.findall(before)) <= set(_DOCTEST.findall(after)):
        if change.path.endswith(".py"):
            after = _restore_docstrings(before, after)
        elif change.path.endswith((".md", ".rst", ".txt")):
            after = before
    return change.model_copy(update={"after": after})


def _restore_rust(before: bytes, after: bytes) -> bytes:
    examples, now = _RUST_EXAMPLE.findall(before), _RUST_EXAMPLE.findall(after)
    for lost, new in zip((e for e in examples if e not in now), (e for e in now if e not in examples), strict=False):
        after = after.replace(new, lost, 1)
    originals = {module[1]: module[0] for module in _RUST_TESTS.finditer(before)}
    after = _RUST_TESTS.sub(lambda module: originals.pop(module[1], module[0]), after)
    defined = re.findall(rb"^(?:pub )?(?:async )?(?:mod|fn) (\w+)", after, re.M)
    removed = [module for name, module in originals.items() if name not in defined]
    return b"\n".join([after, *removed])


def _restore_docstrings(before: bytes, after: bytes) -> bytes:
    try:
        old, new = (dict(_docstrings(source)) for source in (before, after))
    except SyntaxError:
        return after
    for name, (start, end, indent) in sorted(new.items(), key=lambda item: item[1], reverse=True):
        original = before[old[name][0] : old[name][1]] if name in old else b""
        if not set(_DOCTEST.findall(original)) <= set(_DOCTEST.findall(after[start:end])):
            after = after[:start] + original + (b"\n" + indent if start == end else b"") + after[end:]
    return after


def _docstrings(source: bytes) -> Iterator[tuple[str, tuple[int, int, bytes]]]:
    """For each function, class and module: where its docstring starts and ends, or would, and its indentation."""
    starts = [0, *(found.end() for found in re.finditer(b"\n", source))]
    pending: list[tuple[str, ast.AST]] = [("", parse_python(source.decode("utf-8-sig", "replace")))]
    while pending:
        name, node = pending.pop()
        pending += [(f"{name}.{getattr(child, 'name', '')}".rstrip("."), child) for child in ast.iter_child_nodes(node)]
        if isinstance(node, _SCOPES) and node.body:
            first = node.body[0]
            line = starts[min([first.lineno, *(each.lineno for each in getattr(first, "decorator_list", []))]) - 1]
            start = end = line + first.col_offset
            if ast.get_docstring(node) is not None:
                end = starts[(first.end_lineno or 1) - 1] + (first.end_col_offset or 0)
            yield name, (start, end, source[line:start])
