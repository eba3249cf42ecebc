"""Errors whose message is a sentence for the user: the cause, and the remedy where there is one."""


class QuasarfitError(ValueError):
    """Base of every error that bad input can cause."""


class ReadError(QuasarfitError):
    """A file or table cannot be read without guessing."""


class ModelError(QuasarfitError):
    """A model or an option is invalid."""


class FitError(QuasarfitError):
    """A spectrum holds too little to be fitted."""


class RunError(QuasarfitError):
    """A run folder cannot be used as asked."""
