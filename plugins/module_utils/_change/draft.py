"""The parts that must change to bring a host to what its settings ask, each previewed on that host."""

from typing import Any, Dict, List, Optional

from .._errors import TimekeepingError
from .._host.machine import cpus_kept_from_services
from .._host.records import Fallback
from .._record.model import ARGUMENTS, UNIT, ArgumentEdit, BootLine, Record, Setup
from .._rules import needed_unit
from .._units.installed import has_systemd, newer_guard_warning, read_guard, unit_setting
from .effect import BootEffect, Effect
from .host import Host
from .parts import set_part
from .settings import Settings
from .source import present_selection


def present_setup(host: Host, record: Record) -> Setup:
    """Returns every part as the host has it."""
    root = host.root
    selection = present_selection(host, record)
    return Setup(selection, record.persisted, unit_setting(root), ArgumentEdit(), record.fallback, read_guard(root))


class Previews:
    """Shows what setting a part would do on one host. It asks the host only once for each value."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.reserved_cpus = cpus_kept_from_services(host.root)
        self._effects: Dict[str, Effect] = {}

    def of(self, part: str, value: Any) -> Effect:
        """Returns the effect of setting `part` to `value`. Raises if the part could not be set."""
        key = f"{part} {value!r}"
        if key not in self._effects:
            self._effects[key] = set_part(self.host, part, Setup()._replace(**{part: value}), dry_run=True)
        return self._effects[key]

    def allows(self, part: str, value: Any) -> bool:
        """Whether `part` could be set to `value`."""
        try:
            self.of(part, value)
        except TimekeepingError:
            return False
        return True


class Draft:
    """A change while it is being planned."""

    def __init__(self, previews: Previews, present: Setup, target: Optional[str] = None) -> None:
        self.previews = previews
        self.old = present
        self.new = present
        self.target = target
        # The effect of each part that changes, by the part's name, in the order in which the parts will be set.
        self.changed_parts: Dict[str, Effect] = {}
        self.fault: Optional[Fallback] = None  # the proved fault of the source that the change leaves
        self.boot_line: Optional[BootLine] = None
        self.boot = BootEffect()
        self.reboot_required = False
        self.tsc_reliable: Optional[Dict[str, Any]] = None
        self.warnings: List[str] = []
        self.turns_watchdog_off = False  # whether the next boot's arguments turn it off, whoever wrote them

    def want(self, part: str, value: Any) -> Effect:
        """Makes `value` the part's new one. It becomes a part of the change only if the host differs."""
        effect = self.previews.of(part, value)
        self.new = self.new._replace(**{part: value})
        if effect.changed:
            self.changed_parts[part] = effect
            self.warnings += effect.boot.notes
        else:  # an earlier call may have wanted another value
            self.changed_parts.pop(part, None)
        if part == ARGUMENTS:
            self.boot = effect.boot
        return effect

    def want_boot_service(self, source: Optional[str]) -> None:
        """Wants the boot service that selects `source`, or that the guard or a fallback needs."""
        new = self.new
        unit = needed_unit(source, new.guard, self.fault or new.fallback, has_systemd(self.previews.host.root))
        # A newer release installed this guard, so the boot service may be newer too, and is not rewritten.
        if unit == self.old.unit and newer_guard_warning(new.guard):
            self.new = new._replace(unit=unit)
            self.changed_parts.pop(UNIT, None)
        else:
            self.want(UNIT, unit)

    def reboots(self, settings: Settings) -> bool:
        """Whether the change needs a reboot, and the settings allow one."""
        return self.reboot_required and settings.reboot

    def move_parts_to_end(self, *parts: str) -> None:
        """Has these parts set after all the others, in the order given. A part that does not change is ignored."""
        for part in parts:
            if part in self.changed_parts:
                self.changed_parts[part] = self.changed_parts.pop(part)
