"""What dmesg, syslog, the journal and console loggers write before the kernel's own words."""

import re
from typing import Optional

_DAY_S = 86400
_YEAR_S = 12 * 31 * _DAY_S  # times are only compared, so every month may have 31 days
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_COLOUR = re.compile(rb"\x1b\[[\d;]*[mK]")
_PROGRAM = re.compile(
    r"""(?:<\d+>)?(?:
        (?:\w{3}\ +\d+\ |(?:\w{3}\ )?\d{4}-\d\d-\d\d[T\ ])\d\d:\d\d:\d\d(?:\.\d+)?\S*(?:\ [A-Z]{3,5}(?=\ \S+\ \S+:))?
        \ (?:[^\s\[\]]*[^\s:\[\]]\ ){0,2}(?P<tag>[^\s:\[\]]+)(?:\[\d+\])?:\s
      | \[[^\]]*\]\ (?:\S+\ )?(?P<tag_with_pid>[^\s:\[]+)\[\d+\]:\s
    )""",
    re.VERBOSE,
)
# After a bare date, the kernel's own first words look like a program's name.
_KERNEL_TAG = re.compile(
    r"kernel|vmunix|systemd-journald?|tsc|clocksource|arch_timer|smpboot|xen|detected|line|compensate|watchdog|CPU\d+"
)
_UPTIME = re.compile(r"\[ *(\d{1,10}\.\d+)\]|^\d+,\d+,(\d{1,16}),")
_DATE = re.compile(r"(?:(\d{4})-(\d\d)-(\d\d)[T ]|(\w{3}) +(\d\d?) )(\d\d):(\d\d):(\d\d(?:[.,]\d{1,9})?)")
_KNOWN_ENDING = re.compile(
    r"(?:^|\]|<\d+>|kernel:|vmunix:|,-;|: \w+ *:|\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-][\d:]+)?:?) *$"
)


def without_formatting(text: bytes) -> bytes:
    """Terminals add colours, even inside a sentence, and web pages add no-break spaces."""
    return (_COLOUR.sub(b"", text) if b"\x1b" in text else text).replace(b"\xc2\xa0", b" ")


def clean(line: bytes) -> str:
    # A crash leaves NULs in syslog, and the next boot's first line follows them.
    return line.rstrip(b"\0").rpartition(b"\0")[2].decode("utf-8", "replace").strip("\ufeff \t")


def is_from_a_program(line: str) -> bool:
    """Syslog and the journal also hold other programs' lines, which may quote the kernel's."""
    match = _PROGRAM.match(line)
    return match is not None and not _KERNEL_TAG.fullmatch(match.group("tag") or match.group("tag_with_pid"))


def is_known_prefix(prefix: str) -> bool:
    return _KNOWN_ENDING.search(prefix) is not None


def uptime_of(line: str) -> Optional[float]:
    match = _UPTIME.search(line[:120])
    if match is None:
        return None
    return float(match.group(1)) if match.group(1) else int(match.group(2)) / 1e6


def date_of(line: str) -> Optional[str]:
    match = _DATE.search(line[:60])
    return match.group() if match else None


def seconds_between(earlier: Optional[str], later: Optional[str]) -> Optional[float]:
    """Negative if `later` comes first. None if the two dates cannot be compared."""
    first, second = _DATE.match(earlier or ""), _DATE.match(later or "")
    if first is None or second is None or bool(first.group(1)) != bool(second.group(1)):
        return None
    names = [(date.group(4) or "").lower() for date in (first, second)]
    if names[0] != names[1] and not set(names) <= set(_MONTHS):
        return None
    times = []
    for date, name in zip((first, second), names):
        year, month, day, __, named_day, hour, minute, seconds = date.groups()
        months = int(year) * 12 + int(month) if year else _MONTHS.index(name) if name in _MONTHS else 0
        minutes = ((months * 31 + int(day or named_day)) * 24 + int(hour)) * 60 + int(minute)
        times.append(minutes * 60 + float(seconds.replace(",", ".")))
    difference = times[1] - times[0]
    # With no year, January follows December.
    return difference if first.group(1) else (difference + _YEAR_S / 2) % _YEAR_S - _YEAR_S / 2
