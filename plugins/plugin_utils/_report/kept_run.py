"""Maintains one run's directory in the history: marks its page as superseded, and removes its files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from ...module_utils._storage.atomic import write_together
from . import files
from .causes import TITLES
from .commands import CAUSES_DIRECTORY, UNDO_PREFIX
from .runs import HISTORY_DIRECTORY

# These match whole tags of page.html.j2, as release 2.0.0 also wrote them. Text from a host is escaped, and has none.
HEADER = b"<header>\n"
END_OF_TEXT = b"</main>\n"
COMMAND = b'<p class="command">'
EARLIER_PAGE = b'<a class="earlier" href="'
NOTICE = (
    b'<p id="superseded" class="alert warning"><strong>This report is superseded.</strong> The hosts may have changed '
    b'since, and its commands act on those that it lists. <a href="../../report.html">Open the newest report.</a></p>\n'
)
# The places in a command where the run's directory goes: before a list of hosts, and before the baseline's name.
_LIST = re.compile(rf"(?<=[/@])(?={CAUSES_DIRECTORY}/[\w-]+\.txt)".encode())
_BASELINE = re.compile(rb"(clocksource_report_baseline.*?)(?=report\.json[^/]*</span></code>)")


def mark_superseded(kept: Path) -> None:
    """Adds a notice to a kept run's page, and points the page's commands at that run's own files.

    A page that has the notice is left alone. This edits the page's text, since rendering it again would need that run's
    hosts and its baseline in memory.
    """
    page = kept / files.NAMES["html"]
    if not (kept.is_symlink() or page.is_symlink()) and _is_unmarked(page):
        write_together({str(page): _superseded(page)})


def remove_own_files(kept: Path) -> None:
    """Removes the files that a run wrote, and its directories if they are then empty.

    It follows no symlink, and leaves the files that a user has added.
    """
    lists_directory = kept / CAUSES_DIRECTORY
    report_written_ns = (kept / files.NAMES["json"]).stat().st_mtime_ns
    paths = (
        []
        if lists_directory.is_symlink()
        else [path for path in lists_directory.glob("*.txt") if _is_own_list(path, report_written_ns)]
    )
    for path in (*paths, *(kept / name for name in files.NAMES.values())):
        if path.is_file() and not path.is_symlink():
            path.unlink()
    for directory in (lists_directory, kept):
        with suppress(OSError):
            directory.rmdir()


def _is_own_list(path: Path, report_written_ns: int) -> bool:
    """Returns whether the run wrote this list of hosts, and not a user.

    A run names its lists by their cause, and writes them before its report.json.
    """
    has_our_name = path.stem.partition("-")[0] in TITLES or path.name.startswith(UNDO_PREFIX)
    return has_our_name and path.lstat().st_mtime_ns <= report_written_ns


def _is_unmarked(page: Path) -> bool:
    """Returns whether the page has a header that NOTICE does not follow. `in` reads the file up to that line."""
    with open(page, "rb") as file:
        return HEADER in file and file.readline() != NOTICE


def _superseded(page: Path) -> Iterator[bytes]:
    """Yields the page's text with the notice, and with its paths changed to suit its place in the history."""
    run_directory = f"{HISTORY_DIRECTORY}/{page.parent.name}/".encode()
    with open(page, "rb") as file:
        for line in takewhile(END_OF_TEXT.__ne__, file):
            if COMMAND in line:
                yield _BASELINE.sub(rb"\g<1>" + run_directory, _LIST.sub(run_directory, line))
            else:
                yield line.replace(EARLIER_PAGE, EARLIER_PAGE + b"../../")
            if line == HEADER:
                yield NOTICE
        yield END_OF_TEXT
        yield from iter(lambda: file.read(1 << 20), b"")
