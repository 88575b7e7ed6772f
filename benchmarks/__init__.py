"""Speed and memory targets. docs/performance.md has the figures."""
