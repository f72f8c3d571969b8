"""The errors that are the user's to fix."""


class InputError(Exception):
    """A bad file, folder or setting. The message names it and says what is wrong."""


class DivergenceError(InputError):
    """Training led to numbers that are not finite."""
