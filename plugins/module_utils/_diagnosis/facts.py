"""Turns the observation of one host into its facts: what was seen, and what that means."""

from typing import Any, Dict, Iterator, List, Mapping, NamedTuple, Optional, Tuple, Union, cast

from .._codes import CodeName, FindingCode
from .._front_end import ANSIBLE, FrontEnd, Pod
from .._host.boot_args import parse_boot_args
from .._host.records import BootArgs, Fallback, Guard, LogEvent, Machine, Observation, Persisted, Vdso
from .._plain import plain
from .._storage.record import typed
from .advice import AdviceRow, advice_row, advise, is_fixable, settings_for
from .advice_text import describe_advice, describe_cost
from .collection_line import COLLECTION_LINE, collection_line
from .correctness import Correctness, TimeEvidence, describe_fault, judge_time
from .daemon import UNKNOWN, next_step
from .demotion import demotion_cause
from .findings import Finding, added_findings
from .observed_host import ObservedHost, Tsc
from .offset import Offset, set_the_clock
from .speed import Verdict, judge_speed

_ABOUT_THE_WALL_CLOCK = (
    FindingCode.CLOCK_OFFSET_WRONG,
    FindingCode.TIME_DAEMON_UNSYNCHRONIZED,
)  # no change of the clocksource fixes these
_NOT_PROBED = Vdso(None, None, "none", {})


class Platform(NamedTuple):
    architecture: Optional[str] = None
    kernel: Optional[str] = None
    hypervisor: Optional[str] = None
    container: bool = False
    cpus: Optional[int] = None
    cpus_offline: Optional[int] = None
    runs_guests: Optional[bool] = None
    node: Optional[str] = None


class LogSummary(NamedTuple):
    source: Optional[str]
    readable: bool
    complete: bool
    events: List[LogEvent]


class Advice(NamedTuple):
    code: Optional[CodeName]
    action: str
    target: Optional[str]
    fixable: bool
    summary: str  # the next step, in the front end's words
    reason: Optional[str] = None  # the leading finding's message without the next step; not published
    command: Optional[str] = None  # a shell line whose output would settle what saved files leave open
    settings: Optional[Dict[str, Any]] = None  # the role's settings for this step; None if the role cannot take it
    # A host can have one advice for its time and one for the speed of its reads. `also` is the less urgent one.
    also: Optional["Advice"] = None


class Facts(NamedTuple):
    """The diagnosis of one host. The module clocksource_facts documents each field.

    The fields that have a default are missing from the reports of older releases.
    """

    current: Optional[str]
    available: List[str]
    at_boot: Optional[str]
    boot_args: Optional[List[str]]
    boot_service: Optional[str]
    persisted: Optional[Persisted]
    read_ns: Optional[float]
    platform: Platform
    tsc: Tsc
    vdso: Vdso
    kernel_log: LogSummary
    managed_by: List[str]
    verdict: str
    findings: List[Finding]
    advice: Advice
    evidence: str = ""
    correctness: Correctness = Correctness("unknown")
    gathered_at: Optional[str] = ""  # None for a saved host
    boot_id: Optional[str] = None
    pending: Optional[Dict[str, Any]] = None
    fallback: Optional[Fallback] = None
    guard: Optional[Guard] = None

    @property
    def state(self) -> str:
        """Returns "wrong" if the time is wrong, and otherwise the verdict on speed."""
        return "wrong" if self.correctness.verdict == "wrong" else self.verdict

    @property
    def args(self) -> BootArgs:
        return parse_boot_args(self.boot_args or [])

    @property
    def read_path(self) -> Optional[str]:
        """Returns where a read of CLOCK_MONOTONIC was seen to go, such as "vdso", or None."""
        return self.vdso.paths.get("CLOCK_MONOTONIC")

    @property
    def log_readable(self) -> bool:
        return self.kernel_log.readable

    @property
    def log_complete(self) -> bool:
        return self.kernel_log.complete

    @property
    def events(self) -> List[LogEvent]:
        return self.kernel_log.events

    def message_of(self, code: CodeName) -> Optional[str]:
        """Returns the message of the finding with this code, or None if the host has no such finding."""
        return next((finding.message for finding in self.findings if finding.code == code), None)


def diagnose(seen: Observation, front_end: FrontEnd = ANSIBLE) -> Facts:
    """Returns the facts of an observed host. `front_end` words the commands that the advice names."""
    host = ObservedHost(seen, front_end if seen.machine.node is None else Pod(seen.machine.node))
    speed = judge_speed(host)
    time = TimeEvidence(host)
    conclusions = list(_conclusions(time, speed))
    leading_findings = {finding.code: finding for __, finding in conclusions}
    other_findings = [finding for finding in added_findings(host, speed.value) if finding.code not in leading_findings]
    if time.daemon_fault:
        daemon, cause, evidence = time.daemon_fault
        step = _where_to_act(seen.machine, next_step(daemon, cause))
        other_findings.insert(0, Finding(FindingCode.TIME_DAEMON_UNSYNCHRONIZED, "warning", f"{evidence} {step}"))
    machine = seen.machine
    log = seen.log
    probe = seen.probe
    facts = Facts(
        current=host.current,
        available=host.available,
        at_boot=host.at_boot,
        boot_args=seen.boot_args.words if seen.boot_args else None,
        boot_service=seen.boot_service,
        persisted=seen.persisted,
        read_ns=probe.read_ns if probe else None,
        platform=Platform(
            machine.architecture,
            machine.kernel,
            host.hypervisor,
            machine.container,
            machine.cpus,
            machine.cpus_offline,
            machine.runs_guests,
            machine.node,
        ),
        tsc=host.tsc._replace(demotion_cause=demotion_cause(host)),
        vdso=probe.vdso if probe else _NOT_PROBED,
        kernel_log=LogSummary(log.source, log.readable, log.complete, log.events),
        managed_by=[manager.name for manager in seen.managers],
        verdict=speed.value,
        findings=[*leading_findings.values(), *other_findings],
        advice=_leading_advice(host, time, [advice for advice, __ in conclusions]),
        evidence=speed.evidence,
        correctness=judge_time(time),
        gathered_at=seen.gathered_at,
        boot_id=seen.boot_id,
        pending=seen.pending,
        fallback=seen.fallback,
        guard=seen.guard,
    )
    facts = with_offset(facts, time.offset)
    if facts.correctness.daemon_fault == UNKNOWN and host.is_saved and facts.advice.command is None:
        return facts._replace(advice=facts.advice._replace(command=COLLECTION_LINE))
    return facts


def _leading_advice(host: ObservedHost, time: TimeEvidence, concluded: List[Advice]) -> Advice:
    """Returns the most urgent advice. If that is for the time, its `also` is the advice for the reads."""
    if not concluded:
        return _no_advice(host.current)
    # The conclusions on the time come first. The last is on the reads, unless it is a fault of the time too.
    has_both = bool(time.faults) and concluded[-1].code not in time.faults
    return concluded[0]._replace(also=concluded[-1] if has_both else None)


def with_offset(facts: Facts, offset: Offset) -> Facts:
    """Returns the facts with this offset in place of their own.

    The advice for the wall clock leads if there is no other, or if the other is only to prove a saved host's reads.
    """
    facts = _with_only_clocksource_advice(facts, offset)
    advice = facts.advice
    findings = list(facts.findings)
    correctness = facts.correctness
    wall_clock_advice = _advice_for_wall_clock(facts)
    if wall_clock_advice is None:
        return facts
    is_unproven_saved_host = advice.code == FindingCode.UNPROVEN and facts.gathered_at is None
    wall_clock_leads = advice.code is None or is_unproven_saved_host
    if wall_clock_advice.code == FindingCode.CLOCK_OFFSET_WRONG:
        finding = Finding(FindingCode.CLOCK_OFFSET_WRONG, "critical", f"{offset.evidence} {wall_clock_advice.summary}")
        findings.insert(0 if wall_clock_leads else 1, finding)
    has_order_or_rate_fault = correctness.code not in (None, FindingCode.CLOCK_OFFSET_WRONG)
    if wall_clock_leads:
        advice = wall_clock_advice._replace(also=advice if advice.code else None)
    elif not has_order_or_rate_fault:  # such a fault is already the advice for the time
        advice = advice._replace(also=wall_clock_advice)
    return facts._replace(findings=findings, advice=advice)


def without_offset(facts: Facts) -> Facts:
    """Returns the facts as the engine uses them. Neither the offset nor the time daemon decides a change."""
    return _with_only_clocksource_advice(facts, Offset("unknown", ""))


def _with_only_clocksource_advice(facts: Facts, offset: Offset) -> Facts:
    """Returns the facts with this offset, but with no advice for the wall clock and no finding on the offset."""
    advice = facts.advice
    if advice.code in _ABOUT_THE_WALL_CLOCK:
        advice = advice.also or _no_advice(facts.current)
    elif advice.also and advice.also.code in _ABOUT_THE_WALL_CLOCK:
        advice = advice._replace(also=None)
    findings = [finding for finding in facts.findings if finding.code != FindingCode.CLOCK_OFFSET_WRONG]
    return facts._replace(correctness=facts.correctness.with_offset(offset), findings=findings, advice=advice)


def _advice_for_wall_clock(facts: Facts) -> Optional[Advice]:
    """Returns the advice for a faulty time daemon or a wrong offset, or None.

    The daemon is fixed first, since a daemon that is not synchronized cannot set the clock.
    """
    correctness = facts.correctness
    if correctness.daemon_fault:
        step = _where_to_act(facts.platform, next_step(correctness.daemon, correctness.daemon_fault))
    elif correctness.offset == "wrong":
        step = _where_to_act(facts.platform, set_the_clock(correctness.daemon))
    else:
        return None
    if correctness.offset == "wrong":
        return Advice(
            FindingCode.CLOCK_OFFSET_WRONG,
            "synchronize",
            target=None,
            fixable=False,
            summary=step,
            reason=correctness.offset_evidence,
            command=facts.advice.command,
        )
    # The finding's message is the evidence and then the step.
    evidence = (facts.message_of(FindingCode.TIME_DAEMON_UNSYNCHRONIZED) or "").replace(f" {step}", "")
    return Advice(
        FindingCode.TIME_DAEMON_UNSYNCHRONIZED,
        "synchronize",
        target=None,
        fixable=False,
        summary=step,
        reason=evidence,
        command=facts.advice.command,
    )


def _no_advice(current: Optional[str]) -> Advice:
    return Advice(
        code=None,
        action="none",
        target=None,
        fixable=False,
        summary=f"Change nothing: reads on {current or 'this clocksource'} are fast.",
    )


def _where_to_act(place: Union[Machine, Platform], step: str) -> str:
    """Returns `step`. In a pod or a container, a sentence before it says to act on the node or the host."""
    if place.node is not None:
        node_name = f", {place.node}" if place.node else ""
        return f"This is a pod, so act on its node{node_name}. {step}"
    return f"This is a container, so act on its host. {step}" if place.container else step


def named_record(name: str, facts: Facts) -> Dict[str, Any]:
    """Returns the published facts with the host's name, which is the form that a merge of reports accepts."""
    return {"name": name, **published(facts)}


def published(facts: Facts) -> Dict[str, Any]:
    """Returns the facts as users read them, in `ansible_clocksource` and in the tool's JSON."""
    record: Dict[str, Any] = plain(facts)
    for advice in filter(None, (record["advice"], record["advice"]["also"])):
        del advice["reason"]
    return {**record, "available": record["available"] or None}


def parse_facts(record: Mapping[str, Any]) -> Facts:
    """Returns the facts that any release published as `record`. Raises WrongShape if it has another shape."""
    facts = typed(Facts, {**record, "available": record.get("available") or []})
    if "settings" in record["advice"]:
        return facts
    advice = facts.advice  # releases before 3.0.0 published no settings, so they are worked out here
    # Those releases did not publish whether a step overrides somebody's choice. But `fixable` says that `auto` would
    # take the step, so every other step is given the name of its source.
    settings = settings_for(advice.action, advice.target, needs_name=not advice.fixable, persisted=facts.persisted)
    return facts._replace(advice=advice._replace(settings=settings))


def _conclusions(time: TimeEvidence, speed: Verdict) -> Iterator[Tuple[Advice, Finding]]:
    """Yields the advice and the finding for each fault of the time, and then for the speed of reads.

    Wrong time comes first, since it is worse than slow reads.
    """
    host = time.host
    for code in time.faults:
        fault = describe_fault(time, code)
        row = advice_row(host, code, fault.action, fault.target)
        yield _conclusion(host, row, "critical", [fault.cause], fault.step)
    row = advise(host, speed.value)
    if row.code is None or row.code in time.faults:
        return
    cause, step = describe_advice(host, row)
    if speed.value == "slow":
        severity = "critical" if host.on_slow_source else "warning"
        yield _conclusion(host, row, severity, [speed.evidence, describe_cost(host), cause], step)
    else:
        severity = "info" if row.code == FindingCode.UNPROVEN else "warning"
        yield _conclusion(host, row, severity, [speed.evidence, cause], step)


def _conclusion(
    host: ObservedHost, row: AdviceRow, severity: str, sentences: List[str], step: str
) -> Tuple[Advice, Finding]:
    """Returns the advice and the finding for one row of advice. `sentences` give the reason for `step`."""
    step = step if row.action == "none" else _where_to_act(host.seen.machine, step)
    reason = " ".join(filter(None, sentences))
    command = collection_line(host, row)
    advice = Advice(row.code, row.action, row.target, is_fixable(host, row), step, reason, command, row.settings)
    return advice, Finding(cast(CodeName, row.code), severity, f"{reason} {step}")
