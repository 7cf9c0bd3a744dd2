"""What takes a fit of either kind."""

import os

from boundagree import storage
from boundagree.bounded import fit as bounded
from boundagree.categorical import model as categorical
from boundagree.errors import FileError


def load(path: str | os.PathLike[str]) -> bounded.BoundedFit | categorical.LogLinearFit:
    """Open a fit that `save` wrote, in this release or any earlier one. Nothing in the file is run as code.

    Examples
    --------
    >>> import boundagree as ba, tempfile
    >>> model = ba.loglinear("~ exact", ba.datasets.sensitizers(), raters=["expert1", "expert2"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.nc")
    ...     ba.load(f"{folder}/model.nc").n_items
    611
    """
    saved = storage.read(path)
    if saved.kind == bounded.KIND:
        return bounded.restore(saved)
    if saved.kind == "loglinear":
        return categorical.restore(saved)
    raise FileError(f"'{path}' holds a {saved.kind!r}, which is not a fit that this release can open.")
