"""Asks the host's own time daemon what it knows of the clock. It contacts no time server, and resolves no name."""

import os
from datetime import datetime, timezone
from typing import List, Optional, Sequence

from .._host.records import ClockSetter, DaemonReport, MeasuredRate, NtpStatus, OffsetReading, References
from .._host.time_daemons import CHRONYD, NTPD, NTPD_RS, TIMESYNCD
from .._limits import KERNEL_TOLERANCE_PPM
from .._process import run
from .processes import leading_daemon
from .reports import read_report

CLIENT_TIMEOUT_S = 2.0
CLIENTS = {
    # Only root may ask for ntpdata, so that comes last.
    CHRONYD: ["chronyc", "-n", "-m", "tracking", "sources", "activity", "ntpdata"],
    NTPD: ["ntpq", "-n", "-c", "rv 0 leap,refid,offset,rootdelay,rootdisp", "-c", "peers", "127.0.0.1"],
    TIMESYNCD: ["timedatectl", "show-timesync"],
}
FRESH_SAMPLE_S = 4096  # two of timesyncd's longest polls


class NoReport(Exception):
    """A daemon's client gave no usable answer. The message follows the client's name in a sentence."""


def ask_daemon(setters: Optional[Sequence[ClockSetter]], ntp: Optional[NtpStatus]) -> References:
    """Returns the time daemon's offset and rate, from its client or from the kernel, with any problem in asking."""
    daemon = leading_daemon(setters)
    bound = _kernels_bound(daemon, ntp)
    references = References(daemon, bound, setters=setters)
    if daemon not in CLIENTS or (daemon == TIMESYNCD and _has_fresh_sample(bound, setters or ())):
        return references
    command = CLIENTS[str(daemon)]
    try:
        return _with_report(references, _ask(command))
    except NoReport as error:
        return references._replace(problems=[f"{command[0]} {error}."])


def _has_fresh_sample(bound: Optional[OffsetReading], setters: Sequence[ClockSetter]) -> bool:
    """Returns whether the kernel shows that the running timesyncd had a recent answer, and so need not be asked."""
    ages = [each.age_s for each in setters if each.name == TIMESYNCD and each.age_s is not None]
    if bound is None:
        return False
    # The kernel widens the bound at a fixed rate after each update, so its width shows the update's age.
    sample_age_s = bound.error_s * 1e6 / KERNEL_TOLERANCE_PPM
    return sample_age_s <= min([FRESH_SAMPLE_S, *ages])


def _kernels_bound(daemon: Optional[str], ntp: Optional[NtpStatus]) -> Optional[OffsetReading]:
    """Returns the error bound that the daemon gave the kernel, unless that says nothing about the offset.

    phc2sys, ptp4l and openntpd write a bound of 0 whatever the offset, and only ntpq tells ntpd from openntpd.
    """
    if ntp is None:
        return None
    if daemon == CHRONYD:  # without rtcsync it leaves the kernel's status at "unsynchronized"
        return ntp.offset
    return ntp.offset if ntp.synchronized and daemon in (TIMESYNCD, NTPD_RS, "", None) else None


def _with_report(references: References, report: DaemonReport) -> References:
    """Returns `references` with the daemon's offset and rate, which count only if it is synchronized."""
    if not report.synchronized:
        problem = f"{report.daemon} is not synchronized to a time source."
        return references._replace(by_daemon=None, report=report, problems=[problem])
    references = references._replace(report=report)
    for stated in report.statements:
        if stated.kind == "offset":
            references = references._replace(by_daemon=OffsetReading(stated.source, stated.value, stated.error or 0.0))
        else:
            references = references._replace(daemon_rate=MeasuredRate(stated.value, stated.error or 0.0, stated.source))
    return references


def _ask(command: List[str]) -> DaemonReport:
    """Runs a daemon's client, and returns its report. Raises NoReport if there is no usable one."""
    path = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    try:
        environment = dict(os.environ, LC_ALL="C", TZ="UTC", PATH=path)
        result = run(command, directory=None, environment=environment, timeout_s=CLIENT_TIMEOUT_S)
    except OSError as error:
        raise NoReport(f"could not be run: {error.strerror}") from None
    if result.was_killed:
        raise NoReport(f"gave no answer within {CLIENT_TIMEOUT_S:.0f} s")
    printed = f"{result.output}{result.errors}".encode("utf-8", "replace").decode("utf-8")
    report = read_report(printed, datetime.now(timezone.utc).replace(tzinfo=None))
    if report and report.synchronized is not None:
        return report
    if not result.succeeded:
        raise NoReport(f"failed: {printed.strip()[:200].rstrip('.')}")
    raise NoReport("printed something that is not its usual English report")
