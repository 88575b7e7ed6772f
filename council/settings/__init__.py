"""What can be set, and where settings come from."""

from council.settings.schema import Settings

__all__ = ["Settings"]
