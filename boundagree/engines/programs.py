"""The Stan sources, and the cache for what is compiled from them."""

import functools
import hashlib
import os
import re
import uuid
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parents[1]
STAN = _PACKAGE / "stan" if (_PACKAGE / "stan").is_dir() else _PACKAGE.parent / "stan"  # wheel or checkout


@functools.cache
def source(name: str) -> str:
    """The text of `stan/<name>.stan`, with its includes written out."""
    text = (STAN / f"{name}.stan").read_text(encoding="utf-8")
    return re.sub(r"#include (\S+)\.stan", lambda include: source(include[1]), text)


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
    """Put a file in the cache whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.chmod(mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
