"""Pauses Python's garbage collector for a module's short life. Most of that is imports, which leave no garbage."""

import gc
import sys
from contextlib import contextmanager
from typing import Iterator


def pause_collector(module_name: str) -> None:
    """Does nothing where the module is only imported, as by an action plugin."""
    if module_name == "__main__":
        gc.disable()


@contextmanager
def resuming_collector() -> Iterator[None]:
    try:
        yield
    finally:
        # Freezing, from Python 3.7, spares the last collection, which after a fork faults on every page. But Mitogen
        # runs further modules in this process, and would never get that memory back.
        if hasattr(gc, "freeze") and "mitogen" not in sys.modules:
            gc.freeze()
        gc.enable()
