"""Models: one protocol, an adapter for each wire format, and what governs their use."""
