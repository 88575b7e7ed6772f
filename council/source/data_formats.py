"""Says what is wrong with a file of JSON, TOML or YAML."""

import json
import re
import tomllib

_JSON = (".json", ".jsonc", ".ipynb", ".geojson", ".webmanifest", ".code-workspace")
_YAML = (".yaml", ".yml")
_ALLOWS_COMMENTS = re.compile(
    r"""\.(jsonc|code-workspace)$ | (^|/)\.(vscode|devcontainer|zed)/
      | (^|/)\.?( [jt]sconfig | appsettings | launchsettings | devcontainer | eslintrc | babelrc | deno | tslint
                | typedoc | turbo | nx | rush | api-extractor | cspell | pyrightconfig | language-configuration
                )([.-][^/]*)?\.json$""",
    re.X,
)
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(?P<extra>//[^\n]*|/\*.*?\*/)|/\*.*", re.S)
_LAST_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(?P<extra>,)(?=\s*[\]}}])", re.S)
_TEMPLATE = re.compile(r"^[ \t]*\{[{%]|<%", re.M)
_MARK = re.compile(r"\{[{%]|<%")
_MARKED_LINE = re.compile(rf"^.*?(?:{_MARK.pattern}).*", re.M)


def is_data(path: str) -> bool:
    return path.lower().endswith((*_JSON, *_YAML, ".toml"))


def is_template(path: str, text: str) -> bool:
    """Such a file is valid only once it is filled in."""
    if path.lower().endswith(".ipynb"):
        return False
    return bool(_TEMPLATE.search(text)) or ("templates" in path.split("/") and "{{" in text)


def data_problem(path: str, text: str, before: str | None) -> str | None:
    """`before` shows whether the program that reads this JSON takes comments."""
    path = path.lower()
    try:
        if path.endswith(_YAML):
            return None if is_template(path, text) and not _only_quotes_marks(before, text) else _yaml_problem(text)
        if path.endswith(".toml"):
            tomllib.loads(text)
        elif _ALLOWS_COMMENTS.search(path) or (before and _plain_json(before) != before):
            json.loads(_plain_json(text).rstrip() or "{}")
        else:
            json.loads(text)
    except ValueError as error:
        return str(error)
    except RecursionError:
        return "it is nested too deeply to be read."
    return None


def _only_quotes_marks(before: str | None, text: str) -> bool:
    """Whether the YAML had a template's marks only within strings, as a playbook does, and the edit left them alone."""
    import yaml

    if not before or _MARKED_LINE.findall(before) != _MARKED_LINE.findall(text) or _yaml_problem(before):
        return False
    events = yaml.parse(before, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    strings = [event.value for event in events if isinstance(event, yaml.ScalarEvent) and event.style]
    return sum(len(_MARK.findall(string)) for string in strings) == len(_MARK.findall(before))


def _plain_json(text: str) -> str:
    """With spaces for comments and last commas, so that an error keeps its line and column."""

    def blanked(found: re.Match[str]) -> str:
        return re.sub(r"[^\n]", " ", found[0]) if found["extra"] else found[0]

    return _LAST_COMMA.sub(blanked, _COMMENT.sub(blanked, text))


def _yaml_problem(text: str) -> str | None:
    """Nothing is built from the text, so any tag will do."""
    import yaml

    anchors = set()
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
                return f"the alias *{event.anchor} has no anchor."
            if isinstance(event, yaml.NodeEvent):
                anchors.add(event.anchor)
    except yaml.MarkedYAMLError as error:
        # Its own text quotes a piece of the line, which may be a piece of a secret.
        return f"{error.problem}" + (f", at line {error.problem_mark.line + 1}" if error.problem_mark else "")
    except yaml.YAMLError as error:
        return str(error).partition("\n")[0]
    return None
