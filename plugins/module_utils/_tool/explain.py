"""`timekeeping explain`: the diagnosis of a sosreport or a log."""

import os
import sys
from typing import List, Optional

from .._codes import Code
from .._diagnosis.facts import diagnose
from .._display.layout import wrap
from .._errors import TimekeepingError
from .._host.records import Observation
from .._root import open_regular
from .._saved.log_text import CHUNK_BYTES, Budget, is_archive, read_chunk, unpacked
from .._saved.observe import observe_saved
from .._storage.scratch import scratch_directory
from .arguments import Options
from .check import show_diagnosis
from .invocation import front_end_for_saved_host
from .terminal import progress

STANDARD_INPUT = "standard input"


def explain(options: Options) -> int:
    piped = options.path == "-"
    name = STANDARD_INPUT if piped else _file_name(options.path)
    if piped and sys.stdin.isatty():
        raise TimekeepingError("Nothing is piped in. Try: dmesg | timekeeping explain -", Code.BAD_OPTION)
    front_end = front_end_for_saved_host(options.json)  # first, since reading standard input changes the directory
    with progress(f"Reading {name}"):
        seen = _observe_input(options.kernel_log) if piped else _observe(options.path, options.kernel_log)
    facts = diagnose(seen._replace(max_offset_s=options.max_offset), front_end)
    return show_diagnosis(options, name, facts, understood=_what_was_understood(seen))


def _file_name(path: str) -> str:
    return os.path.basename(os.path.abspath(path)) or "/"


def _what_was_understood(seen: Observation) -> List[str]:
    """Returns the lines that list which evidence the input held, and which it lacked."""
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
    lines = wrap(f"Understood: {found or 'nothing'}.")
    if missing:
        lines += wrap(f"Missing, or not understood: {missing}.")
    return lines


def _observe(path: str, kernel_log: Optional[str]) -> Observation:
    if os.path.isdir(path) or _is_archive(path):
        return observe_saved(path, kernel_log)
    if kernel_log:
        raise TimekeepingError(f"--kernel-log needs a sosreport, and {path} is not one. Leave it out.", Code.BAD_OPTION)
    return observe_saved(location=None, kernel_log=path)


def _is_archive(path: str) -> bool:
    try:
        with open_regular(path) as file:
            return is_archive(read_chunk(unpacked(file), 512))
    except OSError as error:
        raise TimekeepingError(
            f"Cannot read {path}: {error.strerror or error}. Name a sosreport or a kernel log, or pipe one in with -.",
            Code.BAD_OPTION,
        ) from None


def _observe_input(kernel_log: Optional[str]) -> Observation:
    """Reads a saved host from standard input.

    It goes through a file, since a zip archive cannot be read as a stream. Messages show that file's name.
    For that, this changes the working directory, and does not change it back.
    """
    if kernel_log and os.path.exists(kernel_log):
        kernel_log = os.path.abspath(kernel_log)
    budget = Budget()
    with scratch_directory() as scratch:
        os.chdir(scratch)
        with open(STANDARD_INPUT, "wb") as file:
            for chunk in iter(lambda: sys.stdin.buffer.read(CHUNK_BYTES), b""):
                budget.spend(len(chunk), STANDARD_INPUT)
                file.write(chunk)
        return _observe(STANDARD_INPUT, kernel_log)
