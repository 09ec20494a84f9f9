"""Pauses Python's garbage collector while a module runs. Most of that time goes to imports, which leave no garbage."""

import gc
import sys
from contextlib import contextmanager
from typing import Iterator


def pause_collector(module_name: str) -> None:
    """Turns the collector off if the module runs as a program, and not if it is imported, as by an action plugin."""
    if module_name == "__main__":
        gc.disable()


@contextmanager
def resuming_collector() -> Iterator[None]:
    """Turns the collector on again at the end of the `with` block."""
    try:
        yield
    finally:
        # gc.freeze (from Python 3.7) avoids the collection at exit, which after a fork causes a fault on every page.
        # It is skipped under Mitogen, which runs further modules in this process and would never get that memory back.
        if hasattr(gc, "freeze") and "mitogen" not in sys.modules:
            gc.freeze()
        gc.enable()
