"""Keeps the hosts of an earlier report small: what the totals need stays typed, and the rest is compressed."""

import json
import sys
import zlib
from dataclasses import replace
from typing import Any

from ...module_utils._diagnosis.facts import Facts, LogSummary
from ...module_utils._diagnosis.terms import Tsc
from ...module_utils._host.records import Vdso
from .host import Host
from .records import CountedCalls

# What only a host's own page and card show, which read `Host.records`.
_UNREAD: dict[str, Any] = {
    "available": [],
    "vdso": Vdso(None, None, "none", {}),
    "kernel_log": LogSummary(None, False, False, []),
    "managed_by": [],
    "evidence": "",
    "boot_id": None,
}


def packed(host: Host) -> Host:
    return replace(
        host,
        facts=host.facts and _shared(_for_totals(host.facts)),
        benchmark=None,
        callers=host.callers and _shared(_by_service(host.callers, bool(host.bypassers))),
        result=_shared(host.result),
        groups=_shared(host.groups),
        variables=_shared(host.variables),
        returned=zlib.compress(json.dumps(host.records()).encode(), 1),
    )


def for_comparison(host: Host) -> Host:
    """Only the parts of a host that a comparison needs."""
    return Host(
        host.name,
        host.status,
        host.code,
        facts=host.facts and _shared(_for_totals(host.facts)._replace(findings=[], boot_args=None)),
        callers=host.callers and host.callers._replace(processes=[], units=[], services=[]),
        returned=b"",
    )


def _for_totals(facts: Facts) -> Facts:
    return facts._replace(
        **_UNREAD,
        tsc=Tsc(facts.tsc.state, watched_by=facts.tsc.watched_by),
        findings=[finding._replace(message="") for finding in facts.findings],
        correctness=facts.correctness._replace(evidence="", warp_test=None, offset_references=()),
    )


def _by_service(callers: CountedCalls, with_processes: bool) -> CountedCalls:
    return callers._replace(
        processes=callers.processes if with_processes else [], units=[], services=callers.services or callers.units
    )


def _shared(value: Any) -> Any:
    """Equal texts become one object: a fleet repeats nearly all of them."""
    if isinstance(value, str):
        return sys.intern(value)
    if not value or not isinstance(value, tuple | list | dict) or any(value is unread for unread in _UNREAD.values()):
        return value
    if isinstance(value, dict):
        return {sys.intern(key): _shared(item) for key, item in value.items()}
    return list(map(_shared, value)) if isinstance(value, list) else type(value)(*map(_shared, value))
