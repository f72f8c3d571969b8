"""The one error that is the user's to fix."""


class InputError(Exception):
    """A bad file, folder or setting. The message names it and says what is wrong."""
