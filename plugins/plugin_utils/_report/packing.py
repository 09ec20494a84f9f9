"""Keeps the hosts of an earlier report small: what the totals need stays uncompressed, and the rest is compressed."""

import json
import sys
import zlib
from dataclasses import replace
from typing import Any

from .host import Host, Record

# The parts that are read from a host without `unpacked`. None stands for a whole value.
_UNCOMPRESSED = {
    **dict.fromkeys(("gathered_at", "current", "read_ns", "verdict", "boot_args", "persisted", "advice")),
    "platform": dict.fromkeys(("hypervisor", "kernel", "container")),
    "correctness": {"verdict": None},
    "findings": dict.fromkeys(("code", "severity")),
}
_FIGURES = dict.fromkeys(("calls_per_second", "cpu_time_calls_per_second", "cpu_cores", "avoidable_cpu_cores"))
_SERVICE = {**_FIGURES, "unit": None, "pod": None}
_COMPARED = {
    **dict.fromkeys(("current", "read_ns", "verdict")),
    "correctness": {"verdict": None},
    "advice": {"code": None},
}


def packed(host: Host) -> Host:
    evidence = json.dumps({"facts": host.facts, "benchmark": host.benchmark, "callers": host.callers})
    services = "services" if (host.callers or {}).get("services") else "units"
    return replace(
        host,
        facts=_parts(host.facts, _UNCOMPRESSED),
        benchmark=None,
        callers=_parts(host.callers, {**_FIGURES, services: _SERVICE}),
        result=_parts(host.result, None),
        groups=_parts(host.groups, None),
        variables=_parts(host.variables, None),
        evidence=zlib.compress(evidence.encode(), 1),
    )


def unpacked(host: Host) -> Host:
    return replace(host, **json.loads(zlib.decompress(host.evidence)), evidence=None) if host.evidence else host


def for_comparison(host: Host) -> Host:
    """Only the parts of a host that a comparison needs."""
    return Host(
        host.name, host.status, host.code, facts=_parts(host.facts, _COMPARED), callers=_parts(host.callers, _FIGURES)
    )


def _parts(value: Any, wanted: Record | None) -> Any:
    """Equal texts become one object: a fleet repeats nearly all of them."""
    if isinstance(value, str):
        return sys.intern(value)
    if isinstance(value, list):
        return [_parts(item, wanted) for item in value]
    if not isinstance(value, dict):
        return value
    if wanted is None:
        return {sys.intern(key): _parts(item, None) for key, item in value.items()}
    return {key: _parts(value[key], part) for key, part in wanted.items() if key in value}
