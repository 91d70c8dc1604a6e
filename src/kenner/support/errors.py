"""The errors that a user can cause and mend. Their messages name the place and the remedy."""

from kenner.support.passwords import without_passwords


class KennerError(Exception):
    """A mistake in the input or the request, as opposed to a fault in kenner."""

    def __init__(self, *message: object) -> None:
        # A database's URL may be given wherever a path is expected, and then quoted as one.
        super().__init__(*(without_passwords(m) if isinstance(m, str) else m for m in message))


class InputError(KennerError, ValueError):
    """A file, table or option that cannot be used as it is."""


class UnknownNameError(InputError):
    """A name or label that picks out no single entity, relation or type."""


class ModelFileError(KennerError):
    """A model file that is missing, damaged or written by a newer release."""


class OutputError(KennerError):
    """A path that cannot be written."""


class UnsupportedError(KennerError):
    """A request that this model, or this installation, cannot serve."""


class ConflictError(KennerError):
    """A change that an earlier one has ruled out."""


class DatabaseError(KennerError):
    """A database that is locked, damaged or out of reach."""


class LanguageModelError(KennerError):
    """A language model's server that is out of reach, too slow, or refuses."""
