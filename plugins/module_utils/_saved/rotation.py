"""Joins the rotated files of one log, and finds the gaps between them."""

import itertools
import re
from typing import Iterable, List, NamedTuple, Optional

from .._host.records import KernelLog
from .._logs.log_prefix import MONTHS, seconds_between
from .._logs.log_summary import merge
from .._logs.statements import past

LONGEST_SILENCE_S = 2 * 86400  # after the day of a rotation; a longer one may hide another file
_ORDER_OF_NEWEST = 99999999  # later than any date


class Rotated(NamedTuple):
    family: str  # as in var/log/kern.log
    order: int  # the oldest is lowest: -2 for kern.log.2, 20260115 for kern.log-20260115
    log: KernelLog


def join_rotated(files: Iterable[KernelLog]) -> List[KernelLog]:
    """Returns one log for each family of rotated files. A file that could not be read must be given too, as damaged."""
    ordered = sorted(map(_as_rotated, files), key=lambda file: (file.family, file.order))
    return [_joined(list(family)) for __, family in itertools.groupby(ordered, lambda file: file.family)]


def _as_rotated(log: KernelLog) -> Rotated:
    """Returns the log with the family and the order that its file's name shows, as in kern.log.2.gz."""
    match = re.match(r"(\D+?)(?:\.(\d+)|-(\d+))?(?:\.gz|\.xz|\.bz2)?$", log.source or "")
    if not match:
        return Rotated(log.source or "", _ORDER_OF_NEWEST, log)
    family, number, date = match.groups()
    if number:
        return Rotated(family, -int(number), log)
    if date:
        return Rotated(family, int(date), log)
    return Rotated(family, _ORDER_OF_NEWEST, log)


def _joined(files: List[Rotated]) -> KernelLog:
    """Joins the files of one family, oldest first, into one log.

    A boot that is running when the log is rotated goes on in the next file. After a gap, that may be another boot.
    """
    boots: List[KernelLog] = []
    for older, file in zip([None, *files], files):
        first, *rest = (*file.log.earlier, file.log._replace(earlier=()))
        gap = _gap(older, file) if older else None
        if first.release is None and gap:
            first = first._replace(problem=gap, damaged=True)
        elif first.release is None and boots and not first.damaged:
            start = boots.pop()
            # The daemon has had the time of a whole file to correct what it logged.
            start = start._replace(statements=[past(statement) for statement in start.statements])
            first = merge(first, start)._replace(complete=start.complete, problem=start.problem, damaged=start.damaged)
        boots += [first, *rest]
    newest = files[-1]
    if newest.order != _ORDER_OF_NEWEST:
        boots.append(
            KernelLog(
                newest.family,
                readable=True,
                complete=False,
                events=[],
                problem=f"{newest.family} is missing",
                damaged=True,
            )
        )
    return boots[-1]._replace(earlier=boots[:-1], readable=any(file.log.readable for file in files))


def _gap(older: Rotated, newer: Rotated) -> Optional[str]:
    """Returns a phrase that names the file missing between these two, or None."""
    is_numbered = older.order <= 0
    if is_numbered:
        expected_number = max(0, -older.order - 1)
        newer_number = 0 if newer.order == _ORDER_OF_NEWEST else -newer.order
        return f"{older.family}.{expected_number} is missing" if expected_number > newer_number else None
    first_date = newer.log.first_date
    if not first_date or older.order == _ORDER_OF_NEWEST:
        return None
    rotated_at = _midnight_in_format_of(first_date, day=str(older.order))
    silence = seconds_between(rotated_at, first_date)
    return f"a file may be missing after {older.log.source}" if (silence or 0) > LONGEST_SILENCE_S else None


def _midnight_in_format_of(date: str, day: str) -> str:
    """Returns the start of `day`, as in 20260115, in the format of `date`: with a year, or with its month's name."""
    if date[0].isdigit():
        return f"{day[:4]}-{day[4:6]}-{day[6:]} 00:00:00"
    return f"{MONTHS[(int(day[4:6]) - 1) % 12]} {day[6:]} 00:00:00"
