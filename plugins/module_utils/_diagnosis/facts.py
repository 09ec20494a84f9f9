"""The public record of one host: what was seen, and what it means."""

from typing import Any, Dict

from .._host.records import Observation, Vdso
from .._plain import plain
from .advice import advise, is_fixable
from .findings import findings_of
from .terms import Host
from .verdict import judge
from .wording import word


def diagnose(seen: Observation) -> Dict[str, Any]:
    host = Host(seen)
    verdict = judge(host)
    row = advise(host, verdict.value)
    machine, log, probe = seen.machine, seen.log, seen.probe
    return {
        "gathered_at": seen.gathered_at,
        "boot_id": seen.boot_id,
        "current": host.current,
        "available": seen.sources.available,
        "at_boot": host.at_boot,
        "boot_args": seen.boot_args.words if seen.boot_args else None,
        "boot_service": seen.boot_service,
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
        "findings": plain(findings_of(host, verdict, row)),
        "advice": {
            "code": row.code,
            "action": row.action,
            "target": row.target,
            "fixable": is_fixable(host, row),
            "summary": word(host, row).step,
        },
    }
