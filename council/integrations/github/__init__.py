"""The report on a pull request, and the action that convenes a council from a comment."""
