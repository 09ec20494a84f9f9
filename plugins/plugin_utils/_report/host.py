"""One host of a report."""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from ...module_utils._change.arguments import awaits_reboot
from ...module_utils._codes import FindingCode
from ...module_utils._diagnosis.correctness import TIME_PARTS
from ...module_utils._diagnosis.facts import Advice, Facts, Platform
from ...module_utils._diagnosis.findings import Finding
from ...module_utils._display.card import bypasses_vdso
from ...module_utils._storage.record import WrongShape, inside, typed
from .records import CountedCalls, Record, RoleResult, Timings, read_facts
from .refusal import corrected, is_refused
from .services import avoidable_cores, cores_by_service

# Worst first: the order of every list.
STATES = ("wrong", "slow", "unreachable", "failed", "unknown", "skipped", "fast")
TIMES = ("wrong", "unknown", "right")
STATUSES = ("ok", "unreachable", "failed", "skipped")

# Results that say only that a rollout never got to the host, or lost it.
UNFINISHED_CODES = {"not_started": "not_started", "no_canary": "not_started", "interrupted": "interrupted"}

# What the modules returned for a host, by its key in report.json.
READERS: dict[str, Callable[[Any], Any]] = {
    "facts": read_facts,
    "benchmark": partial(typed, Timings),
    "callers": partial(typed, CountedCalls),
    "result": partial(typed, RoleResult),
}
ENTRY_KEYS = (
    *("status", "code", "reason", "audited_at", "facts", "benchmark", "callers"),
    *("errors", "muted", "batch", "result", "groups", "variables"),
)
_NO_ADVICE = Advice(code=None, action="", target=None, fixable=False, summary="")
_NO_PLATFORM = Platform()


class HostEntry(NamedTuple):
    """The report's own keys of a host in report.json."""

    status: str
    code: str | None
    reason: str | None
    audited_at: str | None
    errors: dict[str, str]
    muted: list[str]
    batch: int | None
    groups: list[str]
    variables: dict[str, str | None]


@dataclass(slots=True)
class ReportHost:
    """A host's status and records, and the values that the report's outputs derive from them."""

    name: str
    status: str = "ok"
    code: str | None = None
    reason: str | None = None
    audited_at: str | None = None
    errors: dict[str, str] = field(default_factory=dict)  # why the benchmark or the callers are missing
    muted: list[str] = field(default_factory=list)
    batch: int | None = None
    groups: list[str] = field(default_factory=list)
    variables: dict[str, str | None] = field(default_factory=dict)  # those of clocksource_report_group_by
    facts: Facts | None = None
    benchmark: Timings | None = None
    callers: CountedCalls | None = None
    result: RoleResult | None = None
    # The four records above as the modules returned them, so that no key of another release is lost.
    # packing.py compresses them.
    returned: Record | bytes = field(default_factory=lambda: dict.fromkeys(READERS))
    unfinished: str | None = None  # not_started or interrupted: a real rollout left it with only a prediction
    earlier: "ReportHost | None" = None  # the host as an audit saw it before this same run changed it

    @classmethod
    def from_entry(cls, name: str, entry: Any) -> "ReportHost":
        """Returns the host for an entry of report.json. Raises WrongShape if the entry is damaged."""
        given = {key: value for key, value in typed(dict, entry).items() if value is not None}
        host = cls(name, *typed(HostEntry, cls(name, status="").entry() | given))
        if host.status not in STATUSES:
            raise inside(".status", WrongShape(f"{host.status!r:.60} is no status"))
        if host.status == "ok" and "facts" not in given:
            raise inside(".facts", WrongShape("facts are missing"))
        for key in READERS:
            try:
                host.take(key, given.get(key))
            except WrongShape as error:
                raise inside(f".{key}", error) from None
        host.correct_refused_advice()
        return host

    def take(self, key: str, record: Any) -> None:
        """Stores what a module returned under `key`, one of READERS. On WrongShape, the host is left unchanged."""
        setattr(self, key, None if record is None else READERS[key](record))
        self.returned = {**self.records(), key: record}

    def correct_refused_advice(self) -> None:
        """Corrects the advice in the facts if a test has since refused the change that it recommends."""
        if self.facts and self.result and (changes := corrected(self.facts, self.result)):
            self.take("facts", {**self.records()["facts"], **changes})

    def records(self) -> Record:
        """Returns the modules' results as they were returned, by the keys of READERS.

        It decompresses those of a packed host, so it is for outputs that show a host in full.
        """
        records: Record = (
            json.loads(zlib.decompress(self.returned)) if isinstance(self.returned, bytes) else self.returned
        )
        return records

    def entry(self) -> Record:
        """Returns the host's entry in report.json."""
        records = self.records()
        return {key: records[key] if key in records else getattr(self, key) for key in ENTRY_KEYS}

    @property
    def live(self) -> Facts | None:
        """The facts, unless the host was lost after giving them."""
        return self.facts if self.status == "ok" else None

    @property
    def speed(self) -> str:
        """The verdict on its reads, or the status of a host that has none."""
        return self.live.verdict if self.live else self.status

    @property
    def time(self) -> str | None:
        """The verdict on its time: ok, wrong or unknown. None if it gave no facts."""
        return self.live.correctness.verdict if self.live else None

    @property
    def time_label(self) -> str:
        """The verdict on its time as one of TIMES.

        An older report's `ok` counts as unknown: it names no parts, and never covered the offset.
        """
        if self.time == "wrong":
            return "wrong"
        return "unknown" if self.unknown_parts else "right"

    @property
    def unknown_parts(self) -> list[str]:
        """The TIME_PARTS that lack the evidence for a verdict. Without facts, that is every part.

        A host whose time is wrong has none, since one wrong part settles its verdict.
        """
        if not self.live:
            return list(TIME_PARTS)
        correctness = self.live.correctness
        if correctness.verdict == "wrong":
            return []
        return [part for part, verdict, __ in correctness.parts if verdict != "ok"]

    @property
    def state(self) -> str:
        """One of STATES: `wrong` if its time is wrong, and otherwise the same as `speed`."""
        return self.live.state if self.live else self.status

    @property
    def current(self) -> str | None:
        return self.live.current if self.live else None

    @property
    def read_ns(self) -> float | None:
        return self.live.read_ns if self.live else None

    @property
    def is_saved(self) -> bool:
        """Whether its facts come from files, such as a sosreport, and no command could reach it."""
        return self.live is not None and self.live.gathered_at is None

    @property
    def advice(self) -> Advice:
        return self.live.advice if self.live else _NO_ADVICE

    @property
    def platform(self) -> Platform:
        return self.live.platform if self.live else _NO_PLATFORM

    @property
    def findings(self) -> list[Finding]:
        return self.live.findings if self.live else []

    @property
    def cause(self) -> str | None:
        """The code of the finding behind the leading advice. For a host without facts, the code of that problem."""
        if self.status == "ok":
            return self.advice.code
        return self.code or self.status

    @property
    def causes(self) -> list[str]:
        """The codes of all that needs attention: that of the leading advice and that of the second, so at most two.

        `time_cause` is one of those two. It is listed again so that wrong time comes first.
        """
        second_advice = self.advice.also
        return list(dict.fromkeys(filter(None, (self.time_cause, self.cause, second_advice and second_advice.code))))

    @property
    def time_cause(self) -> str | None:
        """The code of why its time is wrong, or None.

        Unless the fault is the offset, this is the code of the leading advice.
        """
        if not self.live or self.time != "wrong":
            return None
        return (
            FindingCode.CLOCK_OFFSET_WRONG
            if self.live.correctness.code == FindingCode.CLOCK_OFFSET_WRONG
            else self.advice.code
        )

    @property
    def read_cause(self) -> str | None:
        """The first of its causes other than `time_cause`, or None. It is about its reads, or else its time daemon."""
        return next((code for code in self.causes if code != self.time_cause), None)

    def advice_for(self, cause: str) -> Advice:
        """Returns the second advice, `also`, if that is about `cause`, and otherwise the leading advice."""
        second_advice = self.advice.also
        return second_advice if second_advice and second_advice.code == cause else self.advice

    @property
    def unmuted_causes(self) -> list[str]:
        return [code for code in self.causes if code not in self.muted]

    @property
    def is_muted(self) -> bool:
        """Whether it has a cause, and each of them is muted."""
        return bool(self.muted and self.causes) and not self.unmuted_causes

    @property
    def is_wrong_unmuted(self) -> bool:
        return self.time == "wrong" and self.time_cause not in self.muted

    @property
    def is_slow_unmuted(self) -> bool:
        """Whether its reads are slow, and the cause of that is not muted.

        One fault, such as a TSC that was marked unstable, can be the cause for both the time and the reads.
        """
        return self.speed == "slow" and (self.read_cause or self.cause) not in self.muted

    @property
    def fixable(self) -> bool:
        """Whether the role can fix it: the advice says so, the cause is not muted, and a playbook can reach it."""
        return self.advice.fixable and not (self.cause in self.muted or self.is_saved or self.is_contained)

    @property
    def is_contained(self) -> bool:
        """Whether its facts come from a container, which no playbook can reach.

        A pod that acts for its node counts as a container too.
        """
        return self.platform.container or self.platform.node is not None

    @property
    def is_refused(self) -> bool:
        """Whether the warp test, or the check of the TSC's rate, refused the change that its advice led to."""
        return bool(self.live and self.result and is_refused(self.live, self.result))

    @property
    def is_lost(self) -> bool:
        """Whether a change may have begun, and the rollout has not seen the host since."""
        unseen_since_change = self.result is not None and self.result.pending and self.result.after is None
        return self.outcome == "interrupted" or (self.outcome == "failed" and unseen_since_change)

    @property
    def is_changed(self) -> bool:
        """Whether the rollout changed it.

        This includes a host that failed afterwards, as in a hook, and was not rolled back.
        """
        change_remains = bool(self.result and self.result.pending and self.result.actions) and not self.is_lost
        return self.outcome == "changed" or (self.outcome == "failed" and change_remains)

    @property
    def can_be_undone(self) -> bool:
        """Whether it has an undo command, for a change that was made, may have been made, or is planned."""
        if not (self.result and self.result.undo):
            return False
        return self.is_changed or self.is_lost or self.outcome == "would_change"

    @property
    def reboots(self) -> bool:
        """Whether the rollout has rebooted it, or in a plan would."""
        if not (self.result and self.result.reboots):
            return False
        if self.outcome == "rolled_back":
            return self.runs_on_withdrawn_arguments
        if self.outcome in ("changed", "would_change"):
            return True
        # It failed after its change, and has rebooted unless the reboot is still required.
        return self.is_changed and not self.result.reboot_required

    @property
    def runs_on_withdrawn_arguments(self) -> bool:
        """Whether it booted with a change that was then rolled back, and so needs one more reboot."""
        if not (self.outcome == "rolled_back" and self.result and self.result.reboot_required):
            return False
        reboot_is_for_earlier_edit = self.facts and awaits_reboot(self.facts)
        return not reboot_is_for_earlier_edit

    @property
    def awaits_reboot(self) -> bool:
        """Whether it needs a reboot now: by a real run's result if it has one, and otherwise by its facts."""
        if self.result and not self.unfinished and not self.result.check_mode:
            return self.result.reboot_required and not self.is_lost
        return self.live is not None and awaits_reboot(self.live)

    @property
    def would_await_reboot(self) -> bool:
        """Whether the planned change needs a reboot that the rollout would leave to the user."""
        result = self.result
        return bool(result and self.outcome == "would_change" and result.reboot_required and not result.reboots)

    @property
    def cores(self) -> float | None:
        """The CPU cores that a faster clocksource could save, or None if callers were not counted.

        Reads of a CPU-time clock do not count, since they enter the kernel on any clocksource.
        """
        if not self.callers:
            return None
        return self.callers.cpu_cores if self.callers.avoidable_cpu_cores is None else self.callers.avoidable_cpu_cores

    @property
    def slow_cores(self) -> float | None:
        """`cores` for a slow host, and otherwise None.

        Totals use this, since the clocksource does not cause a fast host's system calls.
        """
        return self.cores if self.speed == "slow" else None

    @property
    def services(self) -> dict[str, float]:
        """`slow_cores` by service."""
        cores = self.slow_cores
        return cores_by_service(self.callers, cores) if cores and self.callers else {}

    @property
    def bypassers(self) -> dict[str, float | None]:
        """The programs that make clock system calls although the host is fast, with the CPU cores that this takes."""
        if not self.callers or self.speed != "fast":
            return {}
        cores_by_program: dict[str, float | None] = {}
        for process in self.callers.processes:
            if bypasses_vdso(process.calls_per_second, process.cpu_time_calls_per_second):
                name = process.name or "(unknown)"
                cores = avoidable_cores(process)
                earlier_cores = cores_by_program.get(name) or 0
                cores_by_program[name] = None if cores is None else earlier_cores + cores
        return cores_by_program

    @property
    def outcome(self) -> str | None:
        """What a rollout did here. A predicted change is `would_change`, so that it never counts as made."""
        if self.unfinished:
            return self.unfinished
        if not self.result:
            return None
        if self.result.outcome == "changed" and self.result.check_mode:
            return "would_change"
        return UNFINISHED_CODES.get(self.result.code or "", self.result.outcome)

    @property
    def outcome_label(self) -> str:
        """The outcome in words. A host that the rollout left out has its status, or `left out`."""
        return (self.outcome or ("left out" if self.status == "ok" else self.status)).replace("_", " ")

    @property
    def outcome_code(self) -> str | None:
        """The code of the rollout's result, or the host's own code if the rollout gave it no real result."""
        return self.result.code if self.result and not self.unfinished else self.code


def worst_first(host: ReportHost) -> tuple[int, bool, bool, float, float, str]:
    """Returns the key that sorts hosts worst first.

    Within a state, hosts are ordered by the CPU cores that they lose, and where those were not counted, by the cost of
    a read.
    """
    slowness = (host.read_ns or 0) if host.state == "slow" else 0
    return STATES.index(host.state), host.cause is None, host.is_muted, -(host.slow_cores or 0), -slowness, host.name
