"""The findings that are added whatever the advice."""

from typing import Iterator, List, NamedTuple

from .._errors import with_full_stop
from .._host.records import DEMOTIONS
from .terms import ObservedHost


class Finding(NamedTuple):
    code: str
    severity: str
    message: str


def added_findings(host: ObservedHost, verdict: str) -> List[Finding]:
    seen = host.seen
    suspect = host.slow_counter or host.on_slow_source or host.tsc.state == "demoted"
    if not (suspect or seen.log.events or host.args.words or seen.pending or seen.fallback):
        return list(_missing_evidence(host))
    from .faults import fault_findings  # only now: a target compiles every import on every run

    return [*fault_findings(host, verdict), *_missing_evidence(host)]


def _missing_evidence(host: ObservedHost) -> Iterator[Finding]:
    log, probe = host.seen.log, host.seen.probe
    if not log.complete:
        extent = "is incomplete" if log.readable else "could not be read"
        unknown = "What else it logged" if host.logged(*DEMOTIONS) else "Whether and why it marked the TSC unstable"
        message = f"The kernel's log {extent} ({log.problem}). {unknown} during this boot is unknown."
        yield Finding("log_incomplete", "info", message)
    if log.foreign:
        message = f"{'; '.join(log.foreign)}. Such a log counts only as an earlier boot."
        yield Finding("log_from_another_kernel", "info" if log.complete else "warning", message)
    if host.current is None:
        yield Finding(
            "no_clocksource",
            "info",
            "There is no readable /sys/devices/system/clocksource, so the clocksource is unknown. Mount sysfs, or "
            "audit the running host outside its sandbox.",
        )
    if host.seen.record_error:
        message = f"The role cannot persist or undo here. {with_full_stop(host.seen.record_error)}"
        yield Finding("record_unreadable", "warning", message)
    if host.seen.records_denied:
        message = f"This user may not read {host.seen.records_denied}, so the role's changes here are unknown."
        yield Finding("records_need_root", "info", f"{message} Run as root, with sudo or become (-b).")
    if probe and probe.native_error:
        message = f"The cost of a read is unknown. {with_full_stop(probe.native_error)}"
        yield Finding("native_unavailable", "info", message)
    if probe and probe.proof_error:
        instead = "inferred from timing" if probe.vdso.method == "timing" else "unknown"
        message = f"Which calls enter the kernel is {instead}, not proved. {with_full_stop(probe.proof_error)}"
        yield Finding("proof_unavailable", "info", message)
