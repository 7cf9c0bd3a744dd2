"""What the package raises and warns about, and the wording that messages share."""

import difflib
import inspect
import warnings
from collections.abc import Iterable


class BoundagreeError(Exception):
    """The base of every error that boundagree raises."""


class ArgumentError(BoundagreeError, ValueError):
    """An argument has a value that cannot be used."""


class FormulaError(BoundagreeError, ValueError):
    """A formula cannot be read, or asks for a model that cannot be fitted."""


class DataError(BoundagreeError, ValueError):
    """The data are ambiguous, or cannot support what was asked."""


class ScoreError(DataError):
    """Some ratings do not belong to the stated scale."""


class EngineError(BoundagreeError, RuntimeError):
    """Stan could not be built or run."""


class FileError(BoundagreeError, OSError):
    """A file or folder cannot be written, or is not one of ours."""


class BoundagreeWarning(UserWarning):
    """The base of every warning that boundagree gives."""


class DataWarning(BoundagreeWarning):
    """Rows were left out, or the data leave an estimate undefined."""


class ConvergenceWarning(BoundagreeWarning):
    """The sampler's checks still failed after it had tried again."""


def warn(message: str, category: type[BoundagreeWarning] = DataWarning) -> None:
    """Warn at the line of the user's code that called the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "boundagree":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def suggest(name: object, valid: Iterable[object]) -> str:
    """A sentence that offers the valid names nearest to `name`, or else the first few."""
    names = [str(v) for v in valid]
    by_folded = {v.casefold(): v for v in names}
    near = [by_folded[v] for v in difflib.get_close_matches(str(name).casefold(), by_folded)]
    if near:
        return f"Did you mean {' or '.join(map(repr, near))}?"
    return f"Choose from {', '.join(map(repr, names[:12]))}{', ...' if len(names) > 12 else '.'}"
