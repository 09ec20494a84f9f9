"""Sets only the boot service or the guard, on a running host or in an image.

The modules clocksource_service and clocksource_guard use it.
"""

from contextlib import contextmanager
from typing import Iterator, List, NamedTuple, Optional

from .._codes import Code
from .._errors import Refusal, TimekeepingError
from .._host.container import detect_container
from .._host.records import Guard
from .._record.reading import read_record
from .._root import Root
from .._rules import can_fall_back, needed_unit, word_against_watchdog
from .._storage.lock import RUN_TIMEOUT_S, locked
from .._storage.managed_files import FileChange
from .._storage.places import RUN_LOCK
from .._units.boot_service import set_boot_unit
from .._units.guard_service import set_guard
from .._units.installed import RUN_UNIT_DIR, BootUnit, has_systemd, newer_guard_warning, read_guard, unit_setting


class ServiceChange(NamedTuple):
    files: List[FileChange]
    changed: bool


def change_boot_service(root: Root, source: Optional[str], dry_run: bool) -> List[FileChange]:
    """Installs the boot service that selects `source`, and returns the files that change.

    With no source it removes the service, unless the guard or a fallback needs it.
    """

    def change(dry: bool) -> List[FileChange]:
        return set_boot_unit(root, _unit_for(root, source, read_guard(root)), dry)

    files = change(dry=True)
    if dry_run or not files:
        return files
    with _engines_lock(root):
        return change(dry=False)


def change_guard(root: Root, guard: Optional[Guard], dry_run: bool) -> ServiceChange:
    """Installs the guard with the boot service beside it, or with None removes it."""

    def change(dry: bool) -> ServiceChange:
        _require_tsc_watched(root, guard)
        unit = _unit_for(root, unit_setting(root), guard)
        # The boot service must exist whenever a guard can fall back, so it is installed first and removed last.
        if guard:
            files = set_boot_unit(root, unit, dry)
            guard_change = set_guard(root, guard, dry)
        else:
            guard_change = set_guard(root, guard=None, dry_run=dry)
            files = set_boot_unit(root, unit, dry)
        return ServiceChange([*files, *guard_change.files], guard_change.changed or bool(files))

    # A guard that a later release installed is left as it is.
    if guard and newer_guard_warning(read_guard(root)):
        return ServiceChange(files=[], changed=False)
    preview = change(dry=True)  # so any refusal comes before a file is written
    if dry_run or not preview.changed:
        return preview
    with _engines_lock(root):
        return change(dry=False)


def overruled_warning(root: Root, source: str) -> Optional[str]:
    """Returns a sentence if a fallback keeps the boot service from selecting `source`."""
    try:
        fault = read_record(root).fallback
    except (TimekeepingError, OSError):  # the audit reports a record that cannot be read
        return None
    selected_source = BootUnit(source, follows_fallback=True).selects(fault) or "no clocksource"
    if fault is None or selected_source == source:
        return None
    return (
        f"The time was proved wrong on tsc at {fault.at}. Until that is cleared, the service selects {selected_source}."
    )


def _unit_for(root: Root, source: Optional[str], guard: Optional[Guard]) -> Optional[str]:
    """Returns the boot service that the host needs, as `needed_unit` does.

    The record is read only if the answer depends on it, so that a damaged record stops no installation.
    """
    fault = None if source or guard else read_record(root).fallback
    return needed_unit(source, guard, fault, has_systemd(root))


def _require_tsc_watched(root: Root, guard: Optional[Guard]) -> None:
    """Refuses to remove or disarm a guard while an argument of ours keeps the kernel's watchdog off."""
    if can_fall_back(guard) or not can_fall_back(read_guard(root)):
        return
    persisted = read_record(root).persisted
    word = word_against_watchdog(persisted.add if persisted else [])
    if word:
        raise Refusal(
            f"The role persisted {word}, which turns the kernel's watchdog off, and the guard stands in for it. To "
            "remove both, run the role with clocksource_state=absent. To keep tsc, first run it with "
            "clocksource_persist=true and clocksource_tsc_reliable=false, and reboot.",
            Code.TSC_UNGUARDED,
        )


@contextmanager
def _engines_lock(root: Root) -> Iterator[None]:
    """Holds the engine's lock, so that no run of the role changes the same files. An image needs no lock."""
    if root.exists(RUN_UNIT_DIR) and not detect_container(root):
        with locked(root.path(RUN_LOCK), RUN_TIMEOUT_S):
            yield
    else:
        yield
