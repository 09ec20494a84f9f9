"""Hosts grouped by what is wrong with them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from ...module_utils._display.text import typical_text
from .host import STATES, Host

TITLES = {
    "time_runs_backwards": "Time runs backwards between CPUs",
    "clock_rate_wrong": "The clock runs at the wrong rate",
    "clock_offset_wrong": "The clock is ahead or behind",
    "vdso_disagrees": "The vDSO and the kernel disagree on the time",
    "time_jumped_backwards": "Time has jumped backwards repeatedly",
    "tsc_warp_hidden": "tsc=reliable hides a TSC that was out of sync",
    "faster_source_available": "A faster clocksource is available",
    "forced_by_boot_arg": "A boot argument forces a slow clocksource",
    "kvmclock_disabled": "A boot argument disables kvm-clock",
    "tsc_disabled": "A boot argument disables the TSC",
    "vdso_disabled": "The vDSO is off",
    "tsc_demoted": "The kernel marked the TSC unstable",
    "tsc_out_of_sync": "The CPUs' TSCs are out of sync",
    "paravirt_clock_slow": "The hypervisor's clock needs a system call",
    "counter_erratum": "A CPU erratum keeps reads in the kernel",
    "tsc_fallback": "The host was taken off a TSC that was wrong",
    "tsc_rate_wrong": "The TSC is on offer, but would run at the wrong rate",
    "no_time_daemon": "No time daemon keeps the clock",
    "demotion_recurs": "The kernel marks the TSC unstable in every boot",
    "tsc_unusable": "The kernel cannot use the TSC",
    "libc_skips_vdso": "The C library does not use the vDSO",
    "boot_repair_disabled": "tsc=reliable skips the kernel's repair of the TSC",
    "no_fast_source": "The kernel offers no fast clocksource",
    "not_persistent": "Reads are fast, but the next boot will change the clocksource",
    "change_unverified": "A change was begun and never verified",
    "unproven": "The path of a read could not be proved",
    "slow_counter": "The counter itself is slow",
    "coarse_clock": "The clock steps once a tick",
    "boot_arg_ignored": "The kernel ignores a boot argument",
    "unreachable": "Unreachable",
    "no_python": "No usable Python",
    "module_failed": "The audit failed",
    "left_play": "Failed or became unreachable earlier in the play",
    "saved_unreadable": "The saved files could not be read",
    "not_linux": "Not Linux",
    "not_audited": "Not audited",
}


def title_of(code: str) -> str:
    return TITLES.get(code) or code.replace("_", " ").capitalize()


@dataclass
class Cause:
    """Hosts that have the same cause and take the same next step."""

    key: str  # unique in a report, and safe as a file's name
    code: str
    hosts: list[Host]

    @property
    def sample(self) -> Host:
        return self.hosts[0]

    @property
    def title(self) -> str:
        return "The change was refused after a test of the clock" if self.sample.is_refused else title_of(self.code)

    @property
    def names(self) -> list[str]:
        return [host.name for host in self.hosts]

    @property
    def advice(self) -> str:
        return typical_text({host.name: host.advice.summary or host.reason for host in self.hosts})

    @property
    def read_ns(self) -> float | None:
        reads = [host.read_ns for host in self.hosts if host.read_ns]
        return median(reads) if reads else None

    @property
    def cores(self) -> float | None:
        return total_cores(self.hosts)


def total_cores(hosts: Iterable[Host]) -> float | None:
    """What the slow hosts among these spend on clock syscalls; None where nobody counted."""
    counted = [cores for host in hosts if (cores := host.slow_cores) is not None]
    return round(sum(counted), 4) if counted else None


def group_by_cause(hosts: Iterable[Host]) -> list[Cause]:
    """Wrong time first, then slow reads; then by CPU cores, then by size. A muted cause is in no group."""
    groups: dict[str, list[Host]] = defaultdict(list)
    for host in hosts:
        if host.cause and not host.is_muted:
            groups[_key(host)].append(host)
    causes = [Cause(key, str(members[0].cause), members) for key, members in groups.items()]
    return sorted(causes, key=lambda cause: (_urgency(cause.sample), -(cause.cores or 0), -len(cause.hosts), cause.key))


def other_warnings(hosts: Iterable[Host]) -> list[tuple[str, int]]:
    """How many hosts have each warning that is not their cause, such as a slow counter on a fast host."""
    return Counter(
        finding.code
        for host in hosts
        for finding in host.findings
        if finding.severity != "info" and finding.code != host.cause and finding.code not in host.muted
    ).most_common()


def _key(host: Host) -> str:
    """The cause and all else that decides the next step. It names a file, so it follows no group's size."""
    advice = host.advice
    settings = advice.settings or {}
    parts = [host.cause, settings.get("name") or advice.target or advice.action]
    if host.is_saved:
        parts.append("saved")
    elif host.is_refused:
        parts.append("refused")
    elif host.is_contained:
        parts.append("container")
    elif advice.action in ("switch", "persist") and "name" in settings:
        parts.append("named")
    elif advice.action == "switch" and advice.settings is None:
        parts.append("unprovable")
    elif advice.action == "fall_back" and settings:
        parts.append("persisted")
    return re.sub(r"[^A-Za-z0-9_-]", "_", "-".join(filter(None, parts)))[:120]


def _urgency(host: Host) -> int:
    """A fast host that needs attention comes just after the slow ones."""
    return 2 * STATES.index("slow") + 1 if host.state == "fast" else 2 * STATES.index(host.state)
