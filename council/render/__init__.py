"""Shows a run. Every renderer needs only the report, and treats all text in it as plain text."""
