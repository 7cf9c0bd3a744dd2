"""How well do these raters agree, and what makes them agree less?"""

from boundagree import datasets
from boundagree.errors import (
    ArgumentError,
    BoundagreeError,
    BoundagreeWarning,
    ConvergenceWarning,
    DataError,
    DataWarning,
    EngineError,
    FileError,
    FormulaError,
    ScoreError,
)
from boundagree.inputs.long import widen

__all__ = [
    "ArgumentError",
    "BoundagreeError",
    "BoundagreeWarning",
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "EngineError",
    "FileError",
    "FormulaError",
    "ScoreError",
    "datasets",
    "widen",
]
