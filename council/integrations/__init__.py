"""Where people work: GitHub, editors and coding agents."""
