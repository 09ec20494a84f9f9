"""What a report reads of a module's result, as any release gave it. A host's facts are the diagnosis's own `Facts`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...module_utils._codes import FindingCode
from ...module_utils._diagnosis.facts import Advice, Facts, parse_facts
from ...module_utils._diagnosis.offset import set_the_clock
from ...module_utils._storage.record import WrongShape, inside, typed

Record = dict[str, Any]


class Caller(NamedTuple):
    """A process, a unit or a pod."""

    calls_per_second: float
    cpu_time_calls_per_second: float | None = None
    cpu_cores: float | None = None
    unit: str | None = None
    pod: str | None = None
    name: str | None = None  # of a process


class CountedCalls(NamedTuple):
    """From clock_callers_info."""

    calls_per_second: float
    processes: list[Caller]
    cpu_time_calls_per_second: float | None = None
    cpu_cores: float | None = None
    avoidable_cpu_cores: float | None = None
    units: Sequence[Caller] = ()
    services: Sequence[Caller] = ()


class CallTiming(NamedTuple):
    path: str | None = None
    median_ns: float | None = None
    min_ns: float | None = None
    max_ns: float | None = None
    syscall_ns: float | None = None
    step_ns: float | None = None


class Timings(NamedTuple):
    """From vdso_benchmark."""

    benchmarks: dict[str, CallTiming]


class Moment(NamedTuple):
    """A host before or after a change."""

    current: str | None = None
    verdict: str | None = None
    read_ns: float | None = None


class FileDiff(NamedTuple):
    path: str
    before: str | None = None
    after: str | None = None


class RoleResult(NamedTuple):
    """From `clocksource_result`."""

    outcome: str
    code: str | None = None
    reason: str | None = None
    check_mode: bool = False
    target: str | None = None
    actions: Sequence[str] = ()
    reboots: bool = False
    reboot_required: bool = False
    diff: Sequence[FileDiff] = ()
    undo: str | None = None
    warnings: Sequence[str] = ()
    before: Moment | None = None
    after: Moment | None = None
    pending: bool = False
    hooks: dict[str, str] | None = None  # None: the first release did not say


class Stop(NamedTuple):
    host: str
    code: str | None
    reason: str | None


class PlannedAgainstDone(NamedTuple):
    host: str
    planned: str
    done: str
    reason: str | None


class Rollout(NamedTuple):
    """The `rollout` of report.json, as far as the page shows it."""

    kind: str
    check_mode: bool
    state: str
    batches: list[list[str]]
    stopped_by: list[Stop]
    planned_against_done: list[PlannedAgainstDone] | None = None
    variables: Record | None = None
    host_variables: dict[str, Record] | None = None
    overrides: list[str] | None = None


def read_facts(record: Any) -> Facts:
    facts = parse_facts(typed(dict, record))
    if facts.verdict not in ("fast", "slow", "unknown"):
        raise inside(".verdict", WrongShape(f"{facts.verdict!r:.60} is no verdict"))
    return _with_advice_for_offset(facts)


def _with_advice_for_offset(facts: Facts) -> Facts:
    """Returns the facts with advice to set the clock, if the offset is wrong and that advice is missing.

    Release 2.0.0 gave no advice for a wrong offset where it had some for the reads.
    """
    advice = facts.advice
    offset_is_wrong = facts.correctness.code == FindingCode.CLOCK_OFFSET_WRONG
    leads_with_offset = advice.code == FindingCode.CLOCK_OFFSET_WRONG
    if not offset_is_wrong or leads_with_offset or advice.also:
        return facts
    synchronize = Advice(
        FindingCode.CLOCK_OFFSET_WRONG,
        action="synchronize",
        target=None,
        fixable=False,
        summary=set_the_clock(facts.correctness.daemon),
    )
    return facts._replace(advice=advice._replace(also=synchronize))
