"""Diffs for a test."""

import difflib

from tests.support.repo import CALC


def diff(before, after, path="calc.py", context=3):
    lines = difflib.unified_diff(before.splitlines(True), after.splitlines(True), f"a/{path}", f"b/{path}", n=context)
    return "".join(lines)


def returning(expression, path="calc.py"):
    return diff(CALC, CALC.replace("a - b", expression), path)


RIGHT, WRONG = returning("a + b"), returning("a * b")
