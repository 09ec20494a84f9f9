"""What a run is asked to do. Each setting is a variable of the role, without its prefix."""

import re
from typing import Any, Dict, NamedTuple, Optional

from .._errors import TimekeepingError
from .._host.records import Guard
from .._limits import GUARD_INTERVAL, MAX_OFFSET, OFFSET_LIMIT_S, require_between

AUTO = "auto"
HOOKS = ("before_change", "before_reboot", "after_reboot", "after_change")
# These decide what a change is. The others say how it is tested and carried out.
REQUEST = ("state", "name", "runtime", "persist", "persist_method", "tsc_reliable", "trust_demoted_tsc")
ONLY_REPORTS = (
    "Without native code the guard cannot run the warp test. So it will not notice CPUs that are out of sync, and it "
    "only reports: it never changes the clocksource."
)
# A unit file gives blanks, quotes, % and $ a meaning. node_exporter reads only files that end in .prom.
_METRICS_FILE = re.compile(r"(?:/(?!\.\.?/)[A-Za-z0-9_.@+-]+){2,}\.prom\Z")


class Settings(NamedTuple):
    state: str = "present"
    name: str = "auto"
    runtime: bool = False
    persist: bool = False
    persist_method: str = "bootloader"
    tsc_reliable: Optional[bool] = None  # None is auto
    warp_test: Dict[str, Any] = {}
    accept_inconclusive: bool = False
    trust_demoted_tsc: bool = False
    allow_sealed_boot: bool = False
    max_offset: float = OFFSET_LIMIT_S
    settle: float = 1.5
    reboot: bool = False
    reboot_timeout: int = 600
    before_reboot: str = ""
    after_reboot: str = ""
    before_change: str = ""
    after_change: str = ""
    guard: Optional[bool] = None  # None is auto
    guard_interval: int = 5
    guard_action: str = "fall_back"
    guard_switch: bool = False
    guard_metrics: str = AUTO
    native_code: bool = True
    fail_on_refusal: bool = True
    opt_out: bool = False
    by_guard: bool = False  # no variable: the guard's sandbox lets it change nothing but the running source
    trial: bool = False  # no variable: the switch is for a comparison, and is always taken back

    @property
    def undoes(self) -> bool:
        return self.state == "absent"

    @property
    def wants_change(self) -> bool:
        return not self.opt_out and (self.undoes or self.chooses_source or bool(self.guard))

    @property
    def may_leave_now(self) -> bool:
        """A fallback never reboots, so where a reboot may change the source, a live switch takes its place."""
        return self.runtime or (self.persist and self.reboot)

    @property
    def chooses_source(self) -> bool:
        return self.runtime or self.persist

    @property
    def asked_guard(self) -> Guard:
        """Its metrics may still be `auto`."""
        metrics = self.guard_metrics or None
        return Guard(
            self.guard_interval, self.guard_action, self.guard_switch, metrics, self.native_code, self.max_offset
        )

    @property
    def request(self) -> Dict[str, Any]:
        request = {name: getattr(self, name) for name in (REQUEST[:1] if self.undoes else REQUEST)}
        return {**request, **{name: True for name in ("by_guard", "trial") if getattr(self, name)}}


def effective_guard(guard: Guard) -> Guard:
    """Every switch must pass the warp test, so a guard without native code only reports."""
    return guard if guard.native_code else guard._replace(action="report", switch=False)


def is_metrics_file(path: str) -> bool:
    return bool(_METRICS_FILE.match(path))


def require_valid_guard(guard: Guard, prefix: str = "") -> None:
    """`prefix` makes the options' names those of the role's variables."""
    require_between(f"{prefix}interval", guard.interval, *GUARD_INTERVAL)
    require_between("max_offset", guard.max_offset, *MAX_OFFSET)
    if guard.metrics not in (None, AUTO) and not is_metrics_file(str(guard.metrics)):
        raise TimekeepingError(
            f"{prefix}metrics must be auto, or an absolute path of letters, digits and _ . @ + - that ends in .prom, "
            f"such as /var/lib/prometheus/node-exporter/timekeeping.prom, not {guard.metrics!r}.",
            "bad_option",
        )
