"""Build products that outlive a checkout, each in a directory named after its recipe."""

import fcntl
import hashlib
import os
import shutil
from pathlib import Path


def cache_home():
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "timekeeping-lab"


def cached(name, recipe, build):
    """The directory that `build(directory)` filled for this recipe, which is anything with a stable repr.

    It gets its name only once it is whole, so an interrupted build is never mistaken for a finished one.
    """
    home = cache_home()
    home.mkdir(parents=True, exist_ok=True)
    product = home / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    with open(f"{product}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not product.exists():
            partial = Path(f"{product}.partial")
            if partial.exists():
                shutil.rmtree(partial)
            partial.mkdir()
            build(partial)
            partial.rename(product)
    return product
