"""Grouping ballots and counting them. All of it is pure, but for the judge's call."""
