"""Build products that outlive a checkout, each in a directory named after its recipe."""

import fcntl
import hashlib
import os
import shutil
import sys
import time
from pathlib import Path


def cache_home():
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "timekeeping-lab"


def _tell(text):
    """On the terminal itself, since pytest holds back what a test prints."""
    try:
        Path("/dev/tty").write_text(f"\n{text}\n")
    except OSError:
        print(text, file=sys.stderr, flush=True)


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
            _tell(f"The lab is building {name}, which can take minutes. It is kept in {home}.")
            started = time.monotonic()
            build(partial)
            partial.rename(product)
            _tell(f"The lab has built {name} in {time.monotonic() - started:.0f} s.")
    return product
