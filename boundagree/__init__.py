"""How well do these raters agree, and what makes them agree less?"""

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
]
