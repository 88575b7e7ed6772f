"""The user's checkout: what is visible, the read-only tools, and edits from check to apply."""
