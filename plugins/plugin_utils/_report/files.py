"""Prepares the report's directory and writes its files."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...module_utils._codes import Code
from ...module_utils._errors import TimekeepingError
from ...module_utils._storage.atomic import write_together
from . import csv_file, json_file, page
from .commands import CAUSES_DIRECTORY, limit_file
from .model import Report
from .runs import HISTORY_DIRECTORY

NAMES = {
    "html": "report.html",
    "csv": "report.csv",
    "totals": "totals.csv",
    "fixable": "fixable.txt",
    "json": "report.json",
}


def prepare(dest: str) -> None:
    """Makes the report's directories, and raises an error unless the report can be written there."""
    try:
        for directory in (dest, os.path.join(dest, CAUSES_DIRECTORY), os.path.join(dest, HISTORY_DIRECTORY)):
            os.makedirs(directory, exist_ok=True)
            with tempfile.TemporaryFile(dir=directory, buffering=0) as file:
                file.write(b"room")  # a full disk may still take an empty file
    except FileExistsError as error:
        raise _unwritable(dest, f"{error.filename} is not a directory") from None
    except OSError as error:
        raise _unwritable(dest, str(error.strerror)) from None
    for name in NAMES.values():
        if os.path.isdir(os.path.join(dest, name)):
            raise _unwritable(dest, f"{name} is a directory")


def write(report: Report, dest: str) -> dict[str, str]:
    """Writes all of the report's files to `dest`, and returns their paths by kind."""
    paths = {kind: Path(dest, name) for kind, name in NAMES.items()}
    texts: dict[Path, Iterable[str]] = {
        Path(dest, CAUSES_DIRECTORY, name): [limit_file(hosts)] for name, hosts in report.lists.items()
    }
    texts[paths["html"]] = page.render(report)
    texts[paths["csv"]] = csv_file.render(report)
    texts[paths["totals"]] = csv_file.render_totals(report)
    texts[paths["fixable"]] = [limit_file(host.name for host in report.hosts if host.fixable)]
    texts[paths["json"]] = json_file.render(report)
    with writing_to(dest):
        write_together({str(path.resolve()): map(_encoded, pieces) for path, pieces in texts.items()}, usual_mode())
    return {kind: str(path) for kind, path in paths.items()}


def usual_mode() -> int:
    """Returns the mode that the umask gives a new file."""
    umask = os.umask(0)
    os.umask(umask)
    return 0o666 & ~umask


@contextmanager
def writing_to(dest: str | Path) -> Iterator[None]:
    """Turns an OSError in the block into an error that names the report's directory."""
    try:
        yield
    except OSError as error:
        raise _unwritable(str(dest), str(error.strerror)) from None


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _unwritable(dest: str, why: str) -> TimekeepingError:
    message = f"Cannot write the report to {dest}: {why}. Name another directory in clocksource_report_dir (dest)."
    return TimekeepingError(message, Code.UNWRITABLE_DEST)
