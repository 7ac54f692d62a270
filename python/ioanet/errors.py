"""The exceptions. Each has the text that the command would print: what is wrong, where, and the remedy."""


class Error(Exception):
    """Any failure of ioanet."""


class InputError(Error, ValueError):
    """A table, model, property or option is wrong."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class LimitError(Error, RuntimeError):
    """The job is past a stated limit, or the memory budget."""
