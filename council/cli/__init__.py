"""The command line. A command parses, calls the library and renders; it imports what it needs when run."""
