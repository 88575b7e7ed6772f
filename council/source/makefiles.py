"""Finds the lines of a Makefile that are meant as recipes, but that make will not take for any."""

import re

_NAME = re.compile(r"(^|/)(gnu)?makefile(\.(am|in|inc|common))?$|\.mk$", re.I)
_VARIANT = re.compile(r"(^|/)(GNUm|M)akefile[._-](?!(md|rst|txt|PL|toml|json|ya?ml)$)[\w.-]+$|\.(mak|make)$")
_CONDITION = re.compile(r"(ifn?eq|ifn?def|else|endif)\b")
_DEFINE = re.compile(r"((override|export)\s+)*define\s")
_REFERENCE = re.compile(r"\$\([^()]*\)|\$\{[^{}]*\}")
_RULE = re.compile(r"[^=:#]*:(?!:*=)[^=;]*(;|$)")
_STATEMENT = re.compile(
    r"""[^\s=]+\s*[:?+!]*= | (-?include|sinclude|export|unexport|override|undefine|vpath)\s
      | \$[({](error|warning|info|eval|call|foreach|if)\s""",
    re.X,
)


def is_makefile(path: str, before: str) -> bool:
    """A name such as Makefile.win may be for nmake, which takes spaces, so there the file's own recipes decide."""
    if _NAME.search(path):
        return True
    return bool(_VARIANT.search(path)) and "\n\t" in before and not recipes_with_spaces(before)


def recipes_with_spaces(text: str) -> list[str]:
    """The first line of each."""
    if ".RECIPEPREFIX" in text:
        return []
    found = []
    in_rule = is_adjacent = False
    defines = 0
    for whole in re.split(r"(?<!\\)\n", text.replace("\r\n", "\n")):
        line = whole.strip()
        if defines or _DEFINE.match(line):
            defines += bool(_DEFINE.match(line)) - line.startswith("endef")
            in_rule = False
        elif not line or line.startswith("#") or _CONDITION.match(line):
            is_adjacent = False
        elif whole.startswith("\t"):
            is_adjacent = True
        # Straight after a recipe, even `DEBUG=1 ./run` is meant as one.
        elif in_rule and whole.startswith(" ") and (is_adjacent or not _STATEMENT.match(line)):
            found.append(whole.partition("\n")[0])
        else:
            in_rule = is_adjacent = bool(_RULE.match(_REFERENCE.sub("x", line)))
    return found
