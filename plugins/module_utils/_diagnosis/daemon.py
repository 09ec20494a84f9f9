"""Finds why a running time daemon does not keep the clock synchronized.

It uses what the daemon itself reports or logs, and never the kernel's status.
"""

from typing import List, NamedTuple, Optional, Sequence

from .._host.records import DaemonReport, TimeSource
from .._host.time_daemons import (
    CHRONYD,
    HYPERV_SERVICE,
    NTP_DAEMONS,
    NTPD,
    TIMESYNCD,
    USUAL_POLL_S,
    VMWARE_TOOLS,
    SourceState,
)
from .observed_host import ObservedHost

# The causes.
NO_SOURCE = "no_source"
NO_ANSWER = "no_answer"
SERVERS_DISAGREE = "servers_disagree"
SERVER_WITHOUT_TIME = "server_without_time"
ANOTHER_SETTER = "another_setter"
UNKNOWN = "unknown"

GRACE_POLLS = 4  # how many polls a daemon may need after its start
LONGEST_GRACE_S = 300  # the grace has a limit, since a daemon polls less and less often while no server answers
TIMESYNCD_TIMEOUTS = 3  # how many timeouts in a row make a fault of timesyncd, since one server of a pool often fails
MAX_SERVERS_NAMED = 4  # how many servers a message names

_SERVER_SETTINGS = {
    CHRONYD: "a pool or server line to chrony.conf",
    NTPD: "a pool or server line to ntp.conf",
    TIMESYNCD: "an NTP= line to /etc/systemd/timesyncd.conf",
}
_LIST_SOURCES_COMMANDS = {CHRONYD: "chronyc -n sources", NTPD: "ntpq -pn", TIMESYNCD: "timedatectl show-timesync"}
_HYPERVISORS_SETTERS = {VMWARE_TOOLS: "vmtoolsd", HYPERV_SERVICE: "Hyper-V's time service"}


class DaemonFault(NamedTuple):
    daemon: str
    cause: str
    evidence: str


def daemon_fault(host: ObservedHost) -> Optional[DaemonFault]:
    """Returns the fault of the host's time daemon, or None if nothing shows one."""
    report = host.daemon_report
    return _fault_by_setters(host) or (_fault_by_report(host, report) if report else _fault_by_log(host))


def next_step(daemon: Optional[str], cause: str) -> str:
    """Returns the advice for a daemon's fault.

    No advice is to step the clock, since nothing shows what the right time is.
    """
    name = daemon or "the time daemon"
    return {
        NO_SOURCE: f"Add {_SERVER_SETTINGS.get(name, 'a time server to its configuration')}, and restart {name}.",
        NO_ANSWER: "Check that the host can resolve the servers' names, and reach them on UDP port 123.",
        SERVERS_DISAGREE: "Correct the wrong server, or add servers until a majority agrees. Do not step the clock.",
        SERVER_WITHOUT_TIME: f"Give that server a time source of its own, or give {name} another server.",
        ANOTHER_SETTER: "Keep one program that sets the clock, and turn the others off.",
    }.get(cause, f"For the cause, run: {_LIST_SOURCES_COMMANDS.get(name, 'timedatectl')}")


def what_may_step_the_clock(host: ObservedHost) -> str:
    """Returns the programs that may step this host's clock, as a phrase to follow "look for"."""
    running = _hypervisor_setters(host)
    service = (
        f"the settings of {' and '.join(running)}, which runs here" if running else "the hypervisor's time service"
    )
    if host.hypervisor == "none":
        return "a second time daemon or a cron job"
    return f"a second time daemon, a cron job, or {service}"


def _hypervisor_setters(host: ObservedHost) -> List[str]:
    """Returns the names of the hypervisor's services that run here, and can set the clock."""
    return sorted({_HYPERVISORS_SETTERS[each.name] for each in host.setters if each.name in _HYPERVISORS_SETTERS})


def _fault_by_setters(host: ObservedHost) -> Optional[DaemonFault]:
    """Returns a fault if several programs set the clock, or None."""
    running = {each.name for each in host.setters if not each.only_measures}
    daemons = [name for name in NTP_DAEMONS if name in running]
    if len(daemons) > 1:
        return DaemonFault(daemons[0], ANOTHER_SETTER, f"{' and '.join(daemons)} each run and set the clock.")
    other_setters = _hypervisor_setters(host)
    if daemons and other_setters and host.jumps_repeatedly:
        names = " and ".join(other_setters)
        evidence = f"The clock is stepped again and again. Beside {daemons[0]}, {names} can set it."
        return DaemonFault(daemons[0], ANOTHER_SETTER, evidence)
    return None


def _fault_by_report(host: ObservedHost, report: DaemonReport) -> Optional[DaemonFault]:
    """Returns the fault that the daemon's report of its sources shows, or None."""
    daemon = report.daemon
    time_sources = report.sources
    if _is_allowed_to_be_unsynchronized(host, report):
        return None
    if time_sources is None:
        may_be_synchronized = report.synchronized in (True, None)
        if may_be_synchronized:
            return None
        return _fault_by_log(host) or DaemonFault(daemon, UNKNOWN, f"{daemon} is not synchronized to a time source.")
    states = {source.state for source in time_sources}
    if SourceState.SELECTED in states:
        return None
    if SourceState.FALSE in states:
        return DaemonFault(
            daemon,
            SERVERS_DISAGREE,
            f"The servers of {daemon} disagree: {_server_names(time_sources, SourceState.FALSE)}.",
        )
    if SourceState.REJECTED in states and report.synchronized is False:
        servers = _server_names(time_sources, SourceState.REJECTED)
        evidence = f"{daemon} gets answers from {servers}, and accepts none of them."
        return DaemonFault(daemon, UNKNOWN, evidence)
    if states & {SourceState.UNDECIDED, SourceState.REJECTED}:
        return None
    if SourceState.WITHOUT_TIME in states:
        servers = _server_names(time_sources, SourceState.WITHOUT_TIME)
        evidence = f"A server of {daemon} answers that it has no time itself: {servers}."
        return DaemonFault(daemon, SERVER_WITHOUT_TIME, evidence)
    if SourceState.SILENT in states:
        evidence = (
            f"No server of {daemon} answers with a usable time: {_server_names(time_sources, SourceState.SILENT)}."
        )
        return DaemonFault(daemon, NO_ANSWER, evidence)
    if SourceState.UNRESOLVED in states:
        return DaemonFault(daemon, NO_ANSWER, f"{daemon} has found no address for the names of its servers.")
    return DaemonFault(daemon, NO_SOURCE, f"{daemon} runs, and has no time source.")


def _is_allowed_to_be_unsynchronized(host: ObservedHost, report: DaemonReport) -> bool:
    """Whether the daemon is not meant to keep the clock, or has had too few polls since it started."""
    shortest_poll_s = min((source.poll_s for source in report.sources or ()), default=USUAL_POLL_S)
    grace_s = min(GRACE_POLLS * shortest_poll_s, LONGEST_GRACE_S)
    processes = [each for each in host.setters if each.name == report.daemon]
    ages = [each.age_s for each in processes if each.age_s is not None]
    has_just_started = bool(ages) and max(ages) < grace_s
    return any(each.only_measures for each in processes) or has_just_started


def _fault_by_log(host: ObservedHost) -> Optional[DaemonFault]:
    """Returns the fault that the daemon's log shows, or None.

    The parsed log holds only the complaints since the daemon last found a source.
    """
    statements = host.seen.log.statements
    # An outdated complaint has no `error`, and no longer counts.
    complaints = [each for each in statements if each.kind in (NO_ANSWER, SERVERS_DISAGREE) and each.error is not None]
    if not complaints:
        return None
    last = complaints[-1]
    if last.source == TIMESYNCD and len(complaints) < TIMESYNCD_TIMEOUTS:
        return None
    what = "found that its servers disagree" if last.kind == SERVERS_DISAGREE else "had no server that it could use"
    return DaemonFault(last.source, last.kind, f"{last.source} {what}: '{last.line}'.")


def _server_names(listed: Sequence[TimeSource], state: str) -> str:
    """Returns the addresses of the first few sources in this state, for a message."""
    names = [source.address for source in listed if source.state == state]
    more = f" and {len(names) - MAX_SERVERS_NAMED} more" if len(names) > MAX_SERVERS_NAMED else ""
    return ", ".join(names[:MAX_SERVERS_NAMED]) + more
