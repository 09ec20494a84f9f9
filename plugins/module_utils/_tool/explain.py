"""`timekeeping explain`: the diagnosis of a sosreport or a log."""

import os
import sys
import tempfile
from typing import List, Optional

from .._diagnosis.facts import diagnose
from .._display.layout import wrap
from .._errors import TimekeepingError
from .._front_end import TOOL
from .._host.records import Observation
from .._root import open_regular
from .._saved.log_text import CHUNK_BYTES, Budget, is_archive, read_chunk, unpacked
from .._saved.observe import observe_saved
from .arguments import Options
from .check import show_diagnosis
from .terminal import progress

STANDARD_INPUT = "standard input"


def explain(options: Options) -> int:
    piped = options.path == "-"
    name = STANDARD_INPUT if piped else os.path.basename(os.path.abspath(options.path)) or "/"
    if piped and sys.stdin.isatty():
        raise TimekeepingError("Nothing is piped in. Try: dmesg | timekeeping explain -", "bad_option")
    with progress(f"Reading {name}"):
        seen = _observe_input(options.kernel_log) if piped else _observe(options.path, options.kernel_log)
    facts = diagnose(seen._replace(max_offset_s=options.max_offset), TOOL)
    return show_diagnosis(options, name, facts, understood=_what_was_understood(seen))


def _what_was_understood(seen: Observation) -> List[str]:
    parts = {
        "the running clocksource": seen.sources.current,
        "the clocksources on offer": seen.sources.available,
        "the kernel's release": seen.machine.kernel,
        "the boot arguments": seen.boot_args,
        "the CPU's flags": seen.machine.cpu_flags,
        "the whole log of the boot" if seen.log.complete else "lines of a log": seen.log.readable,
        "a time daemon's report": seen.daemon_report,
    }
    found = ", ".join(name for name, value in parts.items() if value)
    missing = ", ".join(name for name, value in parts.items() if not value)
    return wrap(f"Understood: {found or 'nothing'}.") + (
        wrap(f"Missing, or not understood: {missing}.") if missing else []
    )


def _observe(path: str, kernel_log: Optional[str]) -> Observation:
    if os.path.isdir(path) or _is_archive(path):
        return observe_saved(path, kernel_log)
    if kernel_log:
        raise TimekeepingError(f"--kernel-log needs a sosreport, and {path} is not one. Leave it out.", "bad_option")
    return observe_saved(None, path)


def _is_archive(path: str) -> bool:
    try:
        with open_regular(path) as file:
            return is_archive(read_chunk(unpacked(file), 512))
    except OSError as error:
        raise TimekeepingError(
            f"Cannot read {path}: {error.strerror or error}. Name a sosreport or a kernel log, or pipe one in with -.",
            "bad_option",
        ) from None


def _observe_input(kernel_log: Optional[str]) -> Observation:
    """Copies the input to a file, since a zip archive cannot be read as a stream. Messages show the file's name."""
    if kernel_log and os.path.exists(kernel_log):
        kernel_log = os.path.abspath(kernel_log)
    budget = Budget()
    with tempfile.TemporaryDirectory(prefix="timekeeping-") as scratch:
        os.chdir(scratch)
        try:
            with open(STANDARD_INPUT, "wb") as file:
                for chunk in iter(lambda: sys.stdin.buffer.read(CHUNK_BYTES), b""):
                    budget.spend(len(chunk), STANDARD_INPUT)
                    file.write(chunk)
        except OSError as error:
            raise TimekeepingError(
                f"Cannot copy standard input to {scratch}: {error.strerror}. Name the file, or set TMPDIR.", "os_error"
            ) from None
        return _observe(STANDARD_INPUT, kernel_log)
