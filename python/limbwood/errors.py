"""The error that every layer raises for bad input."""


class InputError(ValueError):
    """Input that the user can correct. The message names the cause and the remedy."""
