"""Keeps the hosts of an earlier report small: what the totals need stays typed, and the rest is compressed."""

import json
import sys
import zlib
from dataclasses import replace
from typing import Any, TypeVar

from ...module_utils._diagnosis.correctness import Correctness
from ...module_utils._diagnosis.facts import Advice, Facts, LogSummary, Platform
from ...module_utils._diagnosis.observed_host import Tsc
from ...module_utils._host.records import Vdso
from .host import ReportHost
from .records import CountedCalls

Part = TypeVar("Part")

MOST_COMMON_PARTS = 1000  # a part with a host's own figures never recurs, so the table must be bounded
_PARTS: dict[str, Any] = {}

# Empty values for the facts that only a host's own page and card show. Those outputs read `ReportHost.records`.
_EMPTY_DETAILS: dict[str, Any] = {
    "available": [],
    "vdso": Vdso(mapped=None, symbols=None, method="none", paths={}),
    "kernel_log": LogSummary(source=None, readable=False, complete=False, events=[]),
    "managed_by": [],
    "evidence": "",
    "boot_id": None,
}


def packed(host: ReportHost) -> ReportHost:
    """Returns a copy of the host that takes little memory, and can still be written to a report in full."""
    return replace(
        host,
        facts=host.facts and _with_common_parts(_interned(_for_totals(host.facts))),
        benchmark=None,
        callers=host.callers and _interned(_by_service(host.callers, with_processes=bool(host.bypassers))),
        result=_interned(host.result),
        groups=_interned(host.groups),
        variables=_interned(host.variables),
        returned=zlib.compress(json.dumps(host.records()).encode(), level=zlib.Z_BEST_SPEED),
    )


def for_comparison(host: ReportHost) -> ReportHost:
    """Returns a copy of the host with only the parts that a comparison needs."""
    return ReportHost(
        host.name,
        host.status,
        host.code,
        facts=host.facts and _with_common_parts(_interned(_compared(host.facts))),
        callers=host.callers and host.callers._replace(processes=[], units=[], services=[]),
        returned=b"",
    )


def _for_totals(facts: Facts) -> Facts:
    """Returns the facts without the parts that only a host's own page and card show."""
    return facts._replace(
        **_EMPTY_DETAILS,
        tsc=Tsc(facts.tsc.state, watched_by=facts.tsc.watched_by),
        findings=[finding._replace(message="") for finding in facts.findings],
        correctness=facts.correctness._replace(evidence="", warp_test=None, offset_references=()),
    )


def _compared(facts: Facts) -> Facts:
    """Returns the facts with only the parts that a comparison with a later report reads."""
    also = facts.advice.also and Advice(code=facts.advice.also.code, action="", target=None, fixable=False, summary="")
    return _for_totals(facts)._replace(
        findings=[],
        boot_args=None,
        platform=Platform(),
        advice=Advice(code=facts.advice.code, action="", target=None, fixable=False, summary="", also=also),
        correctness=Correctness(facts.correctness.verdict, facts.correctness.code),
    )


def _with_common_parts(facts: Facts) -> Facts:
    """Returns the facts, with each part replaced by an equal object that other hosts share, to save memory."""
    parts = {name: _common(getattr(facts, name)) for name in ("platform", "tsc", "advice", "correctness", "guard")}
    return facts._replace(**parts, findings=list(map(_common, facts.findings)))


def _common(part: Part) -> Part:
    """Returns the first object seen that equals `part`.

    The key is its repr, since a part that holds a dictionary has no hash.
    """
    if len(_PARTS) > MOST_COMMON_PARTS:
        _PARTS.clear()
    first: Part = _PARTS.setdefault(repr(part), part)
    return first


def _by_service(callers: CountedCalls, with_processes: bool) -> CountedCalls:
    """Returns the callers without their list of units. That list becomes their services if they have none."""
    return callers._replace(
        processes=callers.processes if with_processes else [], units=[], services=callers.services or callers.units
    )


def _interned(value: Any) -> Any:
    """Returns `value` with all of its strings interned, since a fleet repeats nearly all of them."""
    if isinstance(value, str):
        return sys.intern(value)
    if not value or not isinstance(value, tuple | list | dict):
        return value
    if any(value is empty for empty in _EMPTY_DETAILS.values()):  # all hosts share these objects already
        return value
    if isinstance(value, dict):
        return {sys.intern(key): _interned(item) for key, item in value.items()}
    return list(map(_interned, value)) if isinstance(value, list) else type(value)(*map(_interned, value))
