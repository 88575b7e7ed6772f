"""One agent: its tools, its limits and its loop."""
