"""Saved runs: writing them as they go, finding them again, and applying their fixes."""
