"""One host of a report."""

from dataclasses import dataclass, field, fields
from typing import Any

from .refusal import corrected, is_refused
from .services import cores_by_service

Record = dict[str, Any]

# Worst first: the order of every list.
STATES = ("wrong", "slow", "unreachable", "failed", "unknown", "skipped", "fast")

# Results that say only that a rollout never got to the host, or lost it.
UNFINISHED_CODES = {"not_started": "not_started", "no_canary": "not_started", "interrupted": "interrupted"}


@dataclass(slots=True)
class Host:
    name: str
    status: str = "ok"
    code: str | None = None
    reason: str | None = None
    audited_at: str | None = None
    facts: Record | None = None
    benchmark: Record | None = None
    callers: Record | None = None
    errors: dict[str, str] = field(default_factory=dict)  # why the benchmark or the callers are missing
    muted: list[str] = field(default_factory=list)
    batch: int | None = None
    result: Record | None = None
    groups: list[str] = field(default_factory=list)
    variables: dict[str, str | None] = field(default_factory=dict)  # those of clocksource_report_group_by
    # The rest is not stored.
    unfinished: str | None = None  # not_started or interrupted: a real rollout left it with only a prediction
    earlier: "Host | None" = None  # as an audit saw it, in the run that then changed it
    evidence: bytes | None = None  # see packing.py

    @classmethod
    def from_entry(cls, name: str, entry: Record) -> "Host":
        host = cls(name, **{key: entry[key] for key in ENTRY_KEYS if entry.get(key) is not None})
        host.facts = corrected(host.facts, host.result)
        return host

    def entry(self) -> Record:
        """As it stands in report.json."""
        return {key: getattr(self, key) for key in ENTRY_KEYS}

    @property
    def live(self) -> Record:
        """The facts, unless the host was lost after giving them."""
        return self.facts if self.facts and self.status == "ok" else {}

    @property
    def speed(self) -> str:
        """The verdict on its reads, or the status of a host that has none."""
        return str(self.live.get("verdict", self.status))

    @property
    def correctness(self) -> Record:
        return self.live.get("correctness") or {}

    @property
    def state(self) -> str:
        """Wrong time outranks any speed."""
        return "wrong" if self.correctness.get("verdict") == "wrong" else self.speed

    @property
    def is_saved(self) -> bool:
        """Whether its facts come from files, such as a sosreport, and no command could reach it."""
        return self.live.get("gathered_at", "") is None

    @property
    def advice(self) -> Record:
        return self.live.get("advice") or {}

    @property
    def platform(self) -> Record:
        return self.live.get("platform") or {}

    @property
    def findings(self) -> list[Record]:
        return self.live.get("findings") or []

    @property
    def cause(self) -> str | None:
        """The code of what needs attention: the finding behind the advice, or why there are no facts."""
        return self.advice.get("code") if self.status == "ok" else self.code or self.status

    @property
    def is_muted(self) -> bool:
        return self.cause in self.muted

    @property
    def fixable(self) -> bool:
        return bool(self.advice.get("fixable")) and not self.is_muted and not self.is_saved

    @property
    def is_refused(self) -> bool:
        """Whether the warp test, or the check of the TSC's rate, refused the change that its advice led to."""
        return is_refused(self.live, self.result)

    @property
    def awaits_reboot(self) -> bool:
        if self.result and not self.unfinished and not self.result.get("check_mode"):
            return bool(self.result.get("reboot_required"))
        persisted, running = self.live.get("persisted") or {}, set(self.live.get("boot_args") or ())
        if not persisted.get("this_boot"):
            return False
        booted = running.issuperset(persisted["add"]) and running.isdisjoint(persisted["remove"])
        return not booted or self.live.get("current") != persisted.get("target")

    @property
    def would_await_reboot(self) -> bool:
        result = self.result or {}
        return self.outcome == "would_change" and bool(result.get("reboot_required")) and not result.get("reboots")

    @property
    def cores(self) -> float | None:
        """What a faster source could save. Reads of a CPU-time clock enter the kernel on any source."""
        callers = self.callers or {}
        return callers.get("avoidable_cpu_cores", callers.get("cpu_cores"))

    @property
    def slow_cores(self) -> float | None:
        """The cores that count in a total. A fast host's system calls are not its clocksource's fault."""
        return self.cores if self.speed == "slow" else None

    @property
    def services(self) -> dict[str, float]:
        """`slow_cores` by service."""
        cores = self.slow_cores
        return cores_by_service(self.callers or {}, cores) if cores else {}

    @property
    def outcome(self) -> str | None:
        """What a rollout did here. A predicted change is `would_change`, so that it never counts as made."""
        if self.unfinished:
            return self.unfinished
        if not self.result:
            return None
        if self.result["outcome"] == "changed" and self.result.get("check_mode"):
            return "would_change"
        return UNFINISHED_CODES.get(self.result.get("code") or "", str(self.result["outcome"]))

    @property
    def outcome_label(self) -> str:
        """Also for a host that the rollout left out."""
        return (self.outcome or ("left out" if self.status == "ok" else self.status)).replace("_", " ")

    @property
    def outcome_code(self) -> str | None:
        return self.result.get("code") if self.result and not self.unfinished else self.code


ENTRY_KEYS = [entry.name for entry in fields(Host) if entry.name not in ("name", "unfinished", "earlier", "evidence")]


def worst_first(host: Host) -> tuple[int, bool, bool, float, float, str]:
    """By the CPU cores that are lost, and where nobody counted those, by the cost of a read."""
    slowness = (host.live.get("read_ns") or 0) if host.state == "slow" else 0
    return STATES.index(host.state), host.cause is None, host.is_muted, -(host.slow_cores or 0), -slowness, host.name
