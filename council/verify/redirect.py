"""Sends imports of the user's checkout to its copy. An editable install would otherwise load unpatched code.

This file becomes `sitecustomize.py` for the Python that runs the tests, which may be older than ours.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import os
import sys
from typing import Any


class Redirect:
    def __init__(self, original: str, copy: str, borrowed: list[str]) -> None:
        self.original, self.copy = original + os.sep, copy + os.sep
        self.borrowed = tuple(os.path.join(original, name, "") for name in borrowed)

    def moved(self, path: str) -> str:
        real = os.path.join(os.path.realpath(path), "")
        if not real.startswith(self.original) or real.startswith(self.borrowed):
            return path
        return os.path.normpath(self.copy + real[len(self.original) :])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if not spec.has_location or not spec.origin or self.moved(spec.origin) == spec.origin:
                return spec
            if not os.path.exists(self.moved(spec.origin)):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return importlib.util.spec_from_file_location(name, self.moved(spec.origin))
        return None


if __name__ == "sitecustomize":
    here = os.path.dirname(__file__)
    with open(os.path.join(here, "redirect.json")) as file:
        redirect = Redirect(**json.load(file))
    sys.path[:] = [redirect.moved(entry) for entry in sys.path if entry != here]
    sys.meta_path.insert(0, redirect)
    shadowed = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if shadowed and shadowed.loader:
        shadowed.loader.exec_module(importlib.util.module_from_spec(shadowed))
