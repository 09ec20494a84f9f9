"""What a run is asked to do. Each setting is a variable of the role, without its prefix."""

from typing import Any, Dict, NamedTuple, Optional

from .._limits import OFFSET_LIMIT_S

HOOKS = ("before_change", "before_reboot", "after_reboot", "after_change")
# These settings decide what a change is. The others say how it is tested and carried out.
REQUEST = ("state", "name", "runtime", "persist", "persist_method", "tsc_reliable", "trust_demoted_tsc")


class Settings(NamedTuple):
    state: str = "present"
    name: str = "auto"  # the clocksource that the user asks for
    runtime: bool = False  # the running clocksource may be switched
    persist: bool = False
    persist_method: str = "bootloader"
    tsc_reliable: Optional[bool] = None  # None is auto
    warp_test: Dict[str, Any] = {}
    accept_inconclusive: bool = False
    trust_demoted_tsc: bool = False
    allow_sealed_boot: bool = False
    clear_fallback: bool = False
    max_offset: Optional[float] = None
    settle: float = 1.5  # the seconds for which the kernel must keep a new source
    reboot: bool = False
    reboot_timeout: int = 600
    before_reboot: str = ""
    after_reboot: str = ""
    before_change: str = ""
    after_change: str = ""
    guard: Optional[bool] = None  # None is auto
    # None in a guard_ setting below means that it was not set, so the installed guard keeps its value.
    guard_interval: Optional[int] = None
    guard_action: Optional[str] = None
    guard_switch: Optional[bool] = None
    guard_metrics: Optional[str] = None
    native_code: bool = True
    fail_on_refusal: bool = True
    opt_out: bool = False
    # These two are not variables of the role.
    by_guard: bool = False  # the guard runs this, and its sandbox lets it change nothing but the running source
    trial: bool = False  # the switch is for a comparison, and is always taken back

    @property
    def undoes(self) -> bool:
        return self.state == "absent"

    @property
    def wants_change(self) -> bool:
        """Whether any setting asks for a change. If none does, the run only looks at the host."""
        if self.opt_out:
            return False
        return self.undoes or self.may_switch_or_persist or self.clear_fallback or bool(self.guard)

    @property
    def may_leave_now(self) -> bool:
        """Whether a fallback may switch the running source.

        A fallback never reboots. So settings that allow a reboot onto another source allow a live switch in its place.
        """
        return self.runtime or (self.persist and self.reboot)

    @property
    def may_switch_or_persist(self) -> bool:
        """Whether the run may change the clocksource, now or for later boots."""
        return self.runtime or self.persist

    @property
    def offset_limit_s(self) -> float:
        return OFFSET_LIMIT_S if self.max_offset is None else self.max_offset

    @property
    def guard_options(self) -> Dict[str, Any]:
        """Returns the fields of `Guard` that the user set. The value of `metrics` may still be `auto`."""
        options = {name: getattr(self, f"guard_{name}") for name in ("interval", "action", "switch", "metrics")}
        options["max_offset"] = self.max_offset
        return {name: value for name, value in options.items() if value is not None}

    @property
    def declines_guard(self) -> bool:
        """Whether the user chose to do without a guard that can fall back."""
        return self.guard is False or self.guard_action == "report" or not self.native_code

    @property
    def request(self) -> Dict[str, Any]:
        """Returns the settings that decide the change, by which a later run knows an interrupted change as its own."""
        names = ("state",) if self.undoes else REQUEST
        request = {name: getattr(self, name) for name in names}
        if self.by_guard:
            request["by_guard"] = True
        if self.trial:
            request["trial"] = True
        return request
