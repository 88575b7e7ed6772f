"""Measures the vote against the truth, and fits the uncertainty index. Needs the `eval` extra."""
