"""The exceptions that users are meant to see."""


class InputError(ValueError):
    """Invalid input. The message names the cause and how to resolve it."""


class StorageError(OSError):
    """The results directory cannot be written to. Its existing content is intact."""
