"""Hosts grouped by what is wrong with them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from ...module_utils._codes import SECTIONS, CodeName, FindingCode
from ...module_utils._diagnosis.facts import Advice
from ...module_utils._display.text import typical_text
from .host import STATES, ReportHost

TITLES: dict[str, str] = {row.code: row.title for section in SECTIONS for row in section.rows if row.title}
# These come first, and the others keep their order. A fast host is in a group only if it needs attention.
_STATES_BY_URGENCY = list(dict.fromkeys(("wrong", "slow", "fast", *STATES)))


def title_of(code: str) -> str:
    return TITLES.get(code) or code.replace("_", " ").capitalize()


@dataclass
class Cause:
    """A group of hosts with the same cause and the same next step. A host with two causes is in two groups."""

    key: str  # unique in a report, and safe as a file's name
    code: str
    hosts: list[ReportHost]

    @property
    def sample(self) -> ReportHost:
        return self.hosts[0]

    @property
    def advice(self) -> Advice:
        """The first host's advice. Its action and its settings are those of every host here."""
        return self.sample.advice_for(self.code)

    @property
    def is_about_time(self) -> bool:
        return self.code == self.sample.time_cause

    @property
    def is_refused(self) -> bool:
        return _is_refused(self.sample, self.code)

    @property
    def waits_for_time(self) -> bool:
        return _waits_for_time(self.sample, self.code)

    @property
    def fixable(self) -> bool:
        return self.sample.fixable and self.code == self.sample.cause

    @property
    def state(self) -> str:
        """One of STATES, by this cause alone."""
        return "wrong" if self.is_about_time else self.sample.speed

    @property
    def title(self) -> str:
        return "The change was refused after a test of the clock" if self.is_refused else title_of(self.code)

    @property
    def names(self) -> list[str]:
        return [host.name for host in self.hosts]

    @property
    def summary(self) -> str:
        """The next step, in words."""
        text = typical_text({host.name: host.advice_for(self.code).summary or host.reason for host in self.hosts})
        return f"The time is wrong here too, and must be fixed first. {text}" if self.waits_for_time else text

    @property
    def read_ns(self) -> float | None:
        reads = [host.read_ns for host in self.hosts if host.read_ns]
        return median(reads) if reads and not self.is_about_time else None

    @property
    def cores(self) -> float | None:
        return None if self.is_about_time else total_cores(self.hosts)


def total_cores(hosts: Iterable[ReportHost]) -> float | None:
    """Returns the CPU cores that the slow hosts spend on clock system calls, or None if none were counted."""
    counted = [cores for host in hosts if (cores := host.slow_cores) is not None]
    return round(sum(counted), 4) if counted else None


def group_by_cause(hosts: Iterable[ReportHost]) -> list[Cause]:
    """Groups the hosts by their causes that are not muted.

    Wrong time comes first, then slow reads. Within each, the groups rank by CPU cores, and then by size.
    """
    groups: dict[tuple[str, str], list[ReportHost]] = defaultdict(list)
    for host in hosts:
        for code in host.unmuted_causes:
            groups[_key(host, code), code].append(host)
    causes = [Cause(key, code, members) for (key, code), members in groups.items()]
    return sorted(causes, key=lambda cause: (_urgency(cause.state), -(cause.cores or 0), -len(cause.hosts), cause.key))


def other_warnings(hosts: Iterable[ReportHost]) -> list[tuple[CodeName, int]]:
    """Counts the hosts with each warning that is none of their causes, such as a slow counter on a fast host."""
    return Counter(
        finding.code
        for host in hosts
        for finding in host.findings
        if finding.severity != "info" and finding.code not in host.causes and finding.code not in host.muted
    ).most_common()


def _key(host: ReportHost, code: str) -> str:
    """Returns the name of the host's group: the cause, and all else that decides the next step.

    It also names the group's host list on disk, so it must not depend on the other hosts of the report.
    """
    advice = host.advice_for(code)
    settings = advice.settings or {}
    parts = [code, settings.get("name") or advice.target or advice.action]
    if host.is_saved:
        parts.append("saved")
    elif _is_refused(host, code):
        parts.append("refused")
    elif host.is_contained:
        parts.append("container")
    elif advice.action in ("switch", "persist") and "name" in settings:
        parts.append("named")
    elif advice.action == "switch" and advice.settings is None:
        parts.append("unprovable")
    elif advice.action == "fall_back" and settings:
        parts.append("persisted")
    if advice.action == "synchronize" and host.live:  # each daemon has its own way to set the clock
        parts += [host.live.correctness.daemon, host.live.correctness.daemon_fault]
    if _waits_for_time(host, code):
        parts.append("time-first")
    # On a host that has left tsc, this code is about the reads.
    if code == FindingCode.TSC_DEMOTED and host.time_cause == code:
        parts.append("in-use")
    return re.sub(r"[^A-Za-z0-9_-]", "_", "-".join(map(str, filter(None, parts))))[:120]


def _is_refused(host: ReportHost, code: str) -> bool:
    """Whether `code` is the host's leading cause, and a test refused the change that would fix it."""
    return code == host.cause and host.is_refused


def _waits_for_time(host: ReportHost, code: str) -> bool:
    """Whether this cause is about the host's reads, and the role would fix the host's wrong time first."""
    return code != host.time_cause and host.cause == host.time_cause


def _urgency(state: str) -> int:
    """Returns a sort key for a group's state."""
    return _STATES_BY_URGENCY.index(state)
