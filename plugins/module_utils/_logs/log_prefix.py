"""Parses the prefix that dmesg, syslog, the journal and other tools write before the kernel's message."""

import math
import re
from typing import Optional

_DAY_S = 86400
_YEAR_S = 12 * 31 * _DAY_S  # times are only compared, so every month may have 31 days
_NEW_YEAR_FROM_S = 9 * 31 * _DAY_S  # with no year, dates that are further apart lie on both sides of a new year
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_PROGRAM = re.compile(
    r"""[>\ ]*(?:[^\s\[:]+:\ ?){0,2}(?:<\d+>)?(?:  # also when it is quoted, or follows the name of its file or host
        (?:\w{3}\ +\d+\ |(?:\w{3}\ )?\d{4}-\d\d-\d\d[T\ ])\d\d:\d\d:\d\d(?:\.\d+)?\S*(?:\ [A-Z]{3,5}(?=\ \S+\ \S+:))?
        \ (?:[^\s\[\]]*[^\s:\[\]]\ ){0,2}(?P<tag>[^\s:\[\]]+)(?:\[\d+\])?:\s
      | \[[^\]]*\]\ (?:\S+\ )?(?P<tag_with_pid>[^\s:\[]+)\[\d+\]:\s
      | 1\ \d{4}-\d\d-\d\dT\S+\ \S+\ (?P<rfc_5424>\S+)\s
    )""",
    re.VERBOSE,
)
_CLOCK_LOGGERS = r"kernel|vmunix|systemd-journald?|systemd-timesyncd|chronyd|ntpd"
# After a bare date, the kernel's own first words look like a program's name.
_TRUSTED_TAG = re.compile(
    rf"{_CLOCK_LOGGERS}|tsc|clocksource|arch_timer|smpboot|xen|detected|line|compensate|watchdog|CPU\d*|DMI|PM|ACPI|hpet0"
)
_UPTIME = re.compile(r"\[ *(\d{1,10}\.\d+)\]|^\d+,\d+,(\d{1,16}),")
_DATE = re.compile(r"(?:(\d{4})-(\d\d)-(\d\d)[T ]|(\w{3}) +(\d\d?) )(\d\d):(\d\d):(\d\d(?:[.,]\d{1,9})?)")
_TIME = re.compile(r"\d\d:\d\d:\d\d\S*(?: \d{4}\])?|\[ *\d+\.\d+\](?:\[ *[TC]\d+\])?|^\d+,\d+,\d+,[^;]*;")
_LEVEL = r"\b(?:emerg|alert|crit|err|warn|warning|notice|info|debug)\b"
_NAME = r"(?!kern\b|kernel\b|dmesg|\d+[: ])([A-Za-z0-9][\w.-]*)"
# Syslog names the host between the time and the program. Tools that ask many hosts, such as pdsh, name it first.
_HOST_AFTER_TIME = re.compile(
    rf"(?:\d\d:\d\d:\d\d\S*(?: [A-Z]{{3,5}})?|\.\d+\]) {_NAME} (?:\w+\.\w+ )?"
    rf"(?:(?:{_CLOCK_LOGGERS})(?::| [-\d])|\S+\[\d+\]:)"
)
_HOST_FIRST = re.compile(rf"{_NAME}(?::| +\|) +(?:kern *: *\w+ *: )?(?:\[|\w{{3}} +\d+ \d\d:|\d{{4}}-)")
# What a host is called early in its boot, before it has read its name.
_PLACEHOLDERS = ("localhost", "linux", "archlinux", "debian", "fedora", "nixos", "ubuntu")


def without_formatting(text: str) -> str:
    """Removes a terminal's colours, which can be inside a sentence, and replaces a web page's no-break spaces."""
    if "\x1b" in text:  # this test is far quicker than the pattern
        text = _COLOUR.sub("", text)
    return text.replace("\xa0", " ")


def clean(line: str) -> str:
    """Returns the part of the line after its last NUL, without a byte order mark or surrounding blanks."""
    # A crash leaves NULs in syslog, and the next boot's first line follows them.
    return line.rstrip("\0").rpartition("\0")[2].strip("\ufeff \t")


def is_from_a_program(line: str) -> bool:
    """Returns whether an unrelated program logged the line. In syslog and the journal, one may quote the kernel."""
    match = _PROGRAM.match(line)
    return match is not None and not _TRUSTED_TAG.fullmatch(match.group(match.lastindex or 0))


def host_of(line: str) -> Optional[str]:
    """Returns the short name of the host that the line's prefix names, or None."""
    match = _HOST_AFTER_TIME.search(line[:200]) or _HOST_FIRST.match(line)
    return short_name(match.group(1)) if match else None


def short_name(host: str) -> Optional[str]:
    """Returns the host's name without its domain, since a log may have both forms. A placeholder gives None."""
    name = host if re.fullmatch(r"[\d.]+", host) else host.partition(".")[0]
    return None if name.lower() in _PLACEHOLDERS else name


def shape_of(text: str) -> str:
    """Returns the start of a line after its timestamps, without the digits, blanks and log level that vary."""
    return re.sub(rf"{_LEVEL}|[\d\s]", "", _TIME.split(text[:200])[-1])[:80]


def uptime_of(line: str) -> Optional[float]:
    """Returns the line's seconds since boot, from dmesg's brackets or /dev/kmsg's microseconds, or None."""
    match = _UPTIME.search(line[:160])
    if match is None:
        return None
    return float(match.group(1)) if match.group(1) else int(match.group(2)) / 1e6


def date_of(line: str) -> Optional[str]:
    """Returns the date and time near the start of the line, as they are written there, or None."""
    match = _DATE.search(line[:100])
    return match.group() if match else None


def seconds_between(earlier: Optional[str], later: Optional[str]) -> Optional[float]:
    """Returns the seconds from `earlier` to `later`, which may be negative, or None if the dates cannot be compared."""
    first = _DATE.match(earlier or "")
    second = _DATE.match(later or "")
    if first is None or second is None:
        return None
    has_year = bool(first.group(1))
    if has_year != bool(second.group(1)):
        return None
    month_names = [(date.group(4) or "").lower() for date in (first, second)]
    if month_names[0] != month_names[1] and not set(month_names) <= set(MONTHS):
        return None
    times = []
    for date, name in zip((first, second), month_names):
        year, month, day, __, named_day, hour, minute, seconds = date.groups()
        months = 0
        if year:
            months = int(year) * 12 + int(month)
        elif name in MONTHS:
            months = MONTHS.index(name)
        minutes = ((months * 31 + int(day or named_day)) * 24 + int(hour)) * 60 + int(minute)
        times.append(minutes * 60 + float(seconds.replace(",", ".")))
    difference = times[1] - times[0]
    if has_year or abs(difference) < _NEW_YEAR_FROM_S:
        return difference
    return difference - math.copysign(_YEAR_S, difference)
