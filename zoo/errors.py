"""What the zoo raises for a mistake that a user can mend, and what it warns with."""


class ZooError(Exception):
    """The base of every error here. Commands print its message and no traceback."""


class ConfigError(ZooError, ValueError):
    """A setting is unknown, or has a value that cannot work."""


class CorpusError(ZooError, ValueError):
    """Text, or a file of it, cannot be read or used."""


class PresetError(ZooError, ValueError):
    """A preset is unknown, damaged or unsafe, or cannot be converted."""


class UntrainedError(ZooError, ValueError):
    """A model lacks the vocabulary or the weights that a call needs."""


class TrainingError(ZooError, RuntimeError):
    """A run cannot start or go on."""


class DownloadError(ZooError, OSError):
    """A dataset or a model cannot be fetched."""


class MissingExtraError(ZooError, ImportError):
    """An optional dependency is not installed."""


class ZooWarning(UserWarning):
    """The work goes on, but perhaps not as the user expects."""
