"""Measures a host before a plan is made. The planner measures nothing."""

from typing import Any, Dict, List, NamedTuple, Optional

from .._codes import Code, FindingCode
from .._diagnosis.facts import Facts, without_offset
from .._errors import Refusal, TimekeepingError
from .._host.records import Fallback, Frequency, WarpResult
from .._observe.files import with_record
from .._record.model import Record
from .._rules import must_leave, passed_where_allowed
from . import fallback
from .evidence import require_native_code, require_tsc_passed
from .host import Host
from .settings import Settings
from .tsc_rate import frequency_from, require_rate_before_move

WARP_TEST_KEYS = (
    "verdict",
    "reason",
    "warps",
    "max_warp_ns",
    "offset_bound_ns",
    "handoffs",
    "cpus_tested",
    "cpus_untested",
    "tsc_khz",
    "tsc_khz_error_ppm",
)


class TscTest(NamedTuple):
    """The warp test of the TSC, and the check of its rate."""

    warp: Optional[WarpResult] = None  # None if it could not run
    refusal: Optional[Refusal] = None
    unchecked_frequency: Optional[Frequency] = None  # kept for the check of the rate, if that must wait for the move
    warnings: List[str] = []

    @property
    def summary(self) -> Optional[Dict[str, Any]]:
        return self.warp and {key: getattr(self.warp, key) for key in WARP_TEST_KEYS}


class Survey(NamedTuple):
    facts: Facts  # as if this run's own change were closed, and a fallback that it clears were forgotten
    record: Record  # as it is on the host; empty if it cannot be read
    record_error: Optional[TimekeepingError] = None
    offset_warning: Optional[str] = None
    fault: Optional[Fallback] = None  # the proof that the host must leave its source: measured now, or on record
    doubt: Optional[Refusal] = None  # the time looked wrong, and a second measurement did not confirm that
    tsc_test: Optional[TscTest] = None  # made only for a plan that needs it
    clears_fault: bool = False  # the user asked to clear the fallback, and the TSC has passed


def take_survey(host: Host, settings: Settings, has_settled: bool) -> Survey:
    """Measures the host, and returns all that a plan needs.

    `has_settled` says that the change on record is one that this run has dealt with.
    """
    # Even a kernel that has a watchdog overlooks a skew of microseconds, so the time checks always run.
    facts = host.facts(None if settings.undoes or settings.opt_out else settings.warp_test)
    observed = host.latest
    diagnosed = host.latest_facts
    try:
        survey = Survey(facts, host.record())
    except TimekeepingError as error:
        survey = Survey(facts, Record(), error)
    survey = survey._replace(offset_warning=diagnosed and diagnosed.message_of(FindingCode.CLOCK_OFFSET_WRONG))
    if not settings.wants_change:
        return survey

    if settings.clear_fallback and survey.record.fallback:
        test = _test_for_clearing(host, settings, facts)
        may_clear = not test.refusal and not fallback.is_measured_wrong(facts)
        survey = survey._replace(tsc_test=test, clears_fault=may_clear)
    if observed and (has_settled or survey.clears_fault):
        assumed_record = survey.record
        if has_settled:
            assumed_record = assumed_record._replace(pending=None)
        if survey.clears_fault:
            assumed_record = assumed_record._replace(fallback=None)
        survey = survey._replace(facts=without_offset(host.diagnose(with_record(observed, host.root, assumed_record))))
    return survey if survey.clears_fault else _with_fault(host, settings, survey)


def test_tsc(host: Host, settings: Settings, facts: Facts) -> TscTest:
    """Runs the warp test on the TSC and checks its rate. A refusal is returned in the result, and not raised."""
    test = None
    warnings = []
    try:
        require_native_code(settings, "tsc", host.front)
        test = host.warp_test("tsc", settings.warp_test)
        require_tsc_passed(test, settings, host.front)
        if test.verdict != "pass":
            warnings.append("The warp test was inconclusive, and that was accepted.")
        frequency = frequency_from(test, facts)
        if require_rate_before_move(host, facts, frequency) or facts.current == "tsc":
            return TscTest(test, warnings=warnings)
    except Refusal as refusal:
        return TscTest(test, refusal)
    warnings.append(
        "The TSC's rate cannot be checked before the change, since the kernel's log lacks its frequency or there is "
        "no clock to compare with. It is checked after a switch or a reboot, as far as it can be."
    )
    return TscTest(test, unchecked_frequency=frequency, warnings=warnings)


def _test_for_clearing(host: Host, settings: Settings, facts: Facts) -> TscTest:
    """Tests the TSC for clearing a fallback, for which an inconclusive test is never accepted.

    Such a test cannot outweigh a proof. Only the CPUs that the user leaves out may stay untested.
    """
    test = test_tsc(host, settings, facts)
    if test.refusal or not test.warp or passed_where_allowed(test.warp, settings.warp_test):
        return test
    reason = f"The warp test was inconclusive, and only a test that passes clears a fallback. {test.warp.reason}"
    return TscTest(test.warp, Refusal(f"{reason} Try again when the host is less busy.", Code.TSC_UNPROVEN))


def _with_fault(host: Host, settings: Settings, survey: Survey) -> Survey:
    """Returns the survey with the fault that the host must leave its source for, if it has one.

    A fault that a second measurement does not confirm becomes the survey's `doubt`.
    """
    facts = survey.facts
    record = survey.record
    if record.fallback and record.has_unfinished_fallback:
        return survey._replace(fault=record.fallback)
    if must_leave(record.fallback, facts.current, facts.available, facts.platform.runs_guests):
        return survey._replace(fault=record.fallback)
    could_act_on_fault = settings.may_switch_or_persist or record.pending
    if not (fallback.is_measured_wrong(facts) and could_act_on_fault):
        return survey
    try:
        return survey._replace(fault=fallback.confirmed_fault(host, facts, settings))
    except Refusal as doubt:
        return survey._replace(doubt=doubt)
