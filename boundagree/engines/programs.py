"""The Stan sources, and the cache for what is compiled from them."""

import functools
import hashlib
import os
import re
from pathlib import Path

import numpy as np
import platformdirs

from boundagree.files import write_whole

_PACKAGE = Path(__file__).parents[1]
STAN = _PACKAGE / "stan" if (_PACKAGE / "stan").is_dir() else _PACKAGE.parent / "stan"  # wheel or checkout


_INCLUDE = re.compile(r"#include (\S+)\.stan(?: if (\w+))?")


@functools.cache
def source(name: str, unused: tuple[str, ...] = ()) -> str:
    """The text of `stan/<name>.stan`, with each `#include` and `#arguments` written out.

    `#include <file> if <size>` is for code that runs only if that size in the data is not 0. It is left out
    if the size is among the `unused`.
    """
    text = (STAN / f"{name}.stan").read_text(encoding="utf-8")
    text = re.sub(r"#arguments (\S+)\.stan", lambda found: _as_arguments(found[1]), text)
    return _INCLUDE.sub(lambda found: "" if found[2] in unused else source(found[1], unused), text)


@functools.cache
def conditions(name: str) -> tuple[str, ...]:
    """The sizes on which that file's includes depend."""
    found = _INCLUDE.findall((STAN / f"{name}.stan").read_text(encoding="utf-8"))
    return tuple(sorted({size for file, own in found for size in (own, *conditions(file)) if size}))


def declarations(name: str) -> list[tuple[str, str, int]]:
    """Each variable that a file of data declares: its name, its type, and its dimensions as an array."""
    found = re.findall(
        r"^(?:array\[(.*?)\] )?(int|real|vector|matrix)\b.* (\w+);", source(name), re.MULTILINE
    )
    return [(variable, kind, sizes.count(",") + bool(sizes)) for sizes, kind, variable in found]


def _as_arguments(name: str) -> str:
    return ", ".join(
        f"data {f'array[{"," * (rank - 1)}] ' * bool(rank)}{kind} {variable}"
        for variable, kind, rank in declarations(name)
    )


@functools.cache
def empty_data(name: str) -> dict[str, np.ndarray]:
    """Zero or an empty array for each variable that a file of data declares."""
    ranks = {"int": 0, "real": 0, "vector": 1, "matrix": 2}
    return {
        variable: np.zeros([0] * (rank + ranks[kind]), int if kind == "int" else float)[()]
        for variable, kind, rank in declarations(name)
    }


@functools.cache
def argument_names(program: str, function: str) -> list[str]:
    """The names in the signature of one of a program's functions."""
    (signature,) = re.findall(rf"^ *[\w\[\] ]+ {function}\(([^()]*)\) \{{", source(program), re.MULTILINE)
    return re.findall(r"(\w+)(?:,|$)", signature)


def cache_path(name: str, *key: str) -> Path:
    """Where the cache keeps something that depends only on `key`."""
    folder = os.environ.get("BOUNDAGREE_CACHE") or platformdirs.user_cache_dir("boundagree")
    return Path(folder).absolute() / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}-{name}"


def store(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Put a file in the cache, with its digest beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content, mode)
    write_whole(path.with_suffix(".sha256"), hashlib.sha256(content).digest())


def is_whole(path: Path) -> bool:
    """Whether the cache has that file as it was stored."""
    try:
        return hashlib.sha256(path.read_bytes()).digest() == path.with_suffix(".sha256").read_bytes()
    except OSError:
        return False
