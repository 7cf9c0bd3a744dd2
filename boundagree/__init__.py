"""How well do these raters agree, and what makes them agree less?"""

from boundagree import datasets
from boundagree.categorical.loglinear import loglinear
from boundagree.categorical.model import Elimination, LogLinearFit
from boundagree.classical.concordance import ccc
from boundagree.classical.deviation import tdi
from boundagree.classical.kappas import kappa
from boundagree.classical.limits import bland_altman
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
    "Elimination",
    "EngineError",
    "FileError",
    "FormulaError",
    "LogLinearFit",
    "ScoreError",
    "bland_altman",
    "ccc",
    "datasets",
    "kappa",
    "loglinear",
    "tdi",
    "widen",
]
