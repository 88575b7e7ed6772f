"""Loads the texts that models read, from `agents/` and `prompts/`."""

import tomllib
from functools import cache
from pathlib import Path
from string import Template

_PACKAGE = Path(__file__).parent


@cache
def _read(name: str) -> str:
    return (_PACKAGE / name).read_text(encoding="utf-8")


@cache
def table(name: str) -> dict[str, str]:
    """The short texts of `prompts/NAME.toml`."""
    return tomllib.loads(_read(f"prompts/{name}.toml"))


def note(name: str, **values: object) -> str:
    """One of the things that council says to a model in mid-conversation."""
    return Template(table("notes")[name]).substitute(values).strip()


def instructions(name: str) -> str:
    return _read(f"prompts/{name}.md").strip()


@cache
def solver_definition() -> tuple[list[str], str]:
    """The tools that the solver's front matter grants, and its instructions."""
    _, front_matter, body = _read("agents/debug-solver.md").split("---\n", 2)
    fields = dict(line.split(": ", 1) for line in front_matter.splitlines())
    return fields["tools"].split(", "), body.strip()
