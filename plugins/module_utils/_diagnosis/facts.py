"""The public record of one host: what was seen, and what it means."""

from typing import Any, Dict

from .._host.records import Observation, Vdso
from .._plain import plain
from .advice import advise, is_fixable
from .correctness import TimeEvidence, judge_time
from .findings import added_findings
from .terms import ObservedHost
from .verdict import judge


def diagnose(seen: Observation) -> Dict[str, Any]:
    host = ObservedHost(seen)
    verdict = judge(host)
    time = TimeEvidence(host)
    row = advise(host, verdict.value)
    step = f"Change nothing: reads on {host.current or 'this clocksource'} are fast."
    findings = added_findings(host, verdict.value)
    if row.code or time.faults:
        from .conclusion import conclude  # only now: a target compiles every import on every run

        conclusions = conclude(time, verdict, row)
        row, step, __ = conclusions[0]
        leading = {finding.code: finding for _row, _step, finding in conclusions}
        findings = [*leading.values(), *(finding for finding in findings if finding.code not in leading)]
    machine, log, probe = seen.machine, seen.log, seen.probe
    return {
        "gathered_at": seen.gathered_at,
        "boot_id": seen.boot_id,
        "current": host.current,
        "available": seen.sources.available,
        "at_boot": host.at_boot,
        "boot_args": seen.boot_args.words if seen.boot_args else None,
        "boot_service": seen.boot_service,
        "guard": plain(seen.guard),
        "persisted": plain(seen.persisted),
        "pending": seen.pending,
        "read_ns": probe.read_ns if probe else None,
        "platform": {
            "architecture": machine.architecture,
            "kernel": machine.kernel,
            "hypervisor": host.hypervisor,
            "container": machine.container,
            "cpus": machine.cpus,
            "cpus_offline": machine.cpus_offline,
        },
        "tsc": plain(host.tsc),
        "vdso": plain(probe.vdso if probe else Vdso(None, None, "none", {})),
        "kernel_log": {
            "source": log.source,
            "readable": log.readable,
            "complete": log.complete,
            "events": plain(log.events),
        },
        "managed_by": [manager.name for manager in seen.managers],
        "verdict": verdict.value,
        "evidence": verdict.evidence,
        "correctness": plain(judge_time(time)),
        "fallback": plain(seen.fallback),
        "findings": plain(findings),
        "advice": {
            "code": row.code,
            "action": row.action,
            "target": row.target,
            "fixable": is_fixable(host, row),
            "summary": step,
        },
    }
