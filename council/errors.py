"""Errors meant for the user: each names a cause and a cure, and carries the command's exit status."""


class CouncilError(Exception):
    """The base of everything that council raises on purpose."""

    exit_status = 2


class SetupError(CouncilError):
    """The request, the settings or the environment keep the run from starting or going on."""


class ModelUnusable(SetupError):
    """No request to a model can succeed until the user mends its key, account, name or address."""


class NoKey(ModelUnusable):
    """No model was named, and no key says which to use."""


class ApplyError(CouncilError):
    """A change could not be applied or undone. The files are as they were."""

    exit_status = 4


class Refused(CouncilError):
    """A look at the checkout, or an edit, that cannot be granted. The text goes back to its author."""
