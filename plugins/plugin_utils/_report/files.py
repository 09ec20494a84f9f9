"""The report's directory."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...module_utils._errors import TimekeepingError
from ...module_utils._storage.atomic import write_together
from . import csv_file, json_file, page
from .commands import CAUSES_DIRECTORY, limit_file
from .model import Report

NAMES = {
    "html": "report.html",
    "csv": "report.csv",
    "totals": "totals.csv",
    "fixable": "fixable.txt",
    "json": "report.json",
}


def prepare(dest: str) -> None:
    """Make the directory, and prove that the report can be written there."""
    try:
        for directory in (dest, os.path.join(dest, CAUSES_DIRECTORY)):
            os.makedirs(directory, exist_ok=True)
            with tempfile.TemporaryFile(dir=directory, buffering=0) as file:
                file.write(b"room")
    except FileExistsError as error:
        raise _unwritable(dest, f"{error.filename} is not a directory") from None
    except OSError as error:
        raise _unwritable(dest, str(error.strerror)) from None
    for name in NAMES.values():
        if os.path.isdir(os.path.join(dest, name)):
            raise _unwritable(dest, f"{name} is a directory")


def write(report: Report, dest: str) -> dict[str, str]:
    """Returns the paths by kind."""
    lists = Path(dest, CAUSES_DIRECTORY)
    paths = {kind: Path(dest, name) for kind, name in NAMES.items()}
    texts: dict[Path, Iterable[str]] = {
        lists / f"{cause.key}.txt": [limit_file(cause.names)] for cause in report.causes
    }
    texts[paths["html"]] = page.render(report)
    texts[paths["csv"]] = csv_file.render(report)
    texts[paths["totals"]] = csv_file.render_totals(report)
    texts[paths["fixable"]] = [limit_file(host.name for host in report.hosts if host.fixable)]
    texts[paths["json"]] = json_file.render(report)

    try:
        _replace_all(texts)
        # An old command from the shell's history must not act on hosts that no longer have its cause.
        for stale in set(lists.glob("*.txt")) - texts.keys():
            stale.unlink()
    except OSError as error:
        raise _unwritable(dest, str(error.strerror)) from None
    return {kind: str(path) for kind, path in paths.items()}


def _replace_all(texts: Mapping[Path, Iterable[str]]) -> None:
    umask = os.umask(0)
    os.umask(umask)
    write_together({str(path.resolve()): map(_encoded, pieces) for path, pieces in texts.items()}, 0o666 & ~umask)


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _unwritable(dest: str, why: str) -> TimekeepingError:
    message = f"Cannot write the report to {dest}: {why}. Name another directory in clocksource_report_dir (dest)."
    return TimekeepingError(message, "unwritable_dest")
