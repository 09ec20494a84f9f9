"""Sets one part of a host to what a `Setup` says. A preview, a change and a rollback all come through here.

Setting a part twice is harmless, and so is restoring one that was never changed.
"""

from typing import Callable, Dict

from .._errors import system_errors
from .._host.machine import read_boot_id
from .._host.records import Guard
from .._record import writing
from .._record.model import ARGUMENTS, FALLBACK, GUARD, PERSISTED, SOURCE, UNIT, Setup
from .._record.reading import read_lasting_record
from .._rules import effective_guard
from .._units.installed import read_guard, unit_setting
from .effect import Effect
from .host import Host
from .source import select, switch_diff

# pylint: disable=import-outside-toplevel  # a host compiles every import on every run, and few runs set every part


@system_errors()
def set_part(host: Host, part: str, setup: Setup, dry_run: bool, settle_s: float = 0.0) -> Effect:
    """Sets `part` to its value in `setup`, and returns the effect. With `dry_run` it changes nothing."""
    if part == SOURCE:
        return _set_source(host, setup, dry_run, settle_s)
    return _SETTERS[part](host, setup, dry_run)


def _set_source(host: Host, setup: Setup, dry_run: bool, settle_s: float) -> Effect:
    before = host.current()
    if not (setup.source and select(host, setup.source, settle_s, dry_run)):
        return Effect(changed=False)
    return switch_effect(before, setup.source.choice.source)


def switch_effect(before: str, after: str) -> Effect:
    action = f"Stay on {after}." if after == before else f"Switch from {before} to {after}."
    return Effect(changed=True, actions=[action], diff=[switch_diff(before, after)])


def _set_persisted(host: Host, setup: Setup, dry_run: bool) -> Effect:
    record = host.record()
    if record.persisted == setup.persisted:
        return Effect(changed=False)
    writing.require_lasting_writable(host.root)
    if not dry_run:
        # `undone` tells a later undo that a reboot is due because of us: the running kernel may have our arguments.
        has_booted_with_it = record.persisted and record.persisted.boot_id != read_boot_id(host.root)
        reverts_all_our_edits = setup.arguments.id is None
        undone = setup.persisted is None and bool(has_booted_with_it or reverts_all_our_edits)
        writing.update(host.root, persisted=setup.persisted, undone=record.undone or undone)
    return Effect(changed=True)


def _set_unit(host: Host, setup: Setup, dry_run: bool) -> Effect:
    from .._units.boot_service import set_boot_unit

    before = unit_setting(host.root)
    files = set_boot_unit(host.root, setup.unit, dry_run)
    if setup.unit:
        action = f"Install a service that selects {setup.unit} at boot."
    elif setup.unit is None:
        action = "Remove the boot service."
    elif before:
        action = f"Stop the boot service from selecting {before}."
    else:
        action = "Install a service that keeps each boot off a TSC that was proved wrong."
    return Effect(bool(files), [action], [file.diff() for file in files])


def _set_arguments(host: Host, setup: Setup, dry_run: bool) -> Effect:
    from .boot_part import set_arguments

    return set_arguments(host.root, setup.arguments, dry_run)


def _set_fallback(host: Host, setup: Setup, dry_run: bool) -> Effect:
    """Writes the fault of `setup` to the record, in /run and on the disk. If it has none, deletes the recorded one."""
    fault = setup.fallback
    recorded = host.record().fallback
    if fault == recorded == read_lasting_record(host.root).fallback:
        return Effect(changed=False)
    writing.require_lasting_writable(host.root)
    if not dry_run:
        writing.update(host.root, fallback=fault)
        writing.make_lasting(host.root)
    if fault is None:
        return Effect(changed=True, actions=["Delete the record that the TSC was wrong."])
    if fault == recorded:
        return Effect(changed=True, actions=["Write the record that the TSC is wrong to the disk."])
    return Effect(changed=True, actions=[f"Record {fault.source} as the clocksource to boot on in place of tsc."])


def _set_guard(host: Host, setup: Setup, dry_run: bool) -> Effect:
    from .._bundle.build import short_diff
    from .._units.guard_service import set_guard

    before = read_guard(host.root)
    change = set_guard(host.root, setup.guard, dry_run)
    if setup.guard:
        verb = "Update" if before else "Install"
        action = f"{verb} the guard, which {_describe_guard(effective_guard(setup.guard))}"
    else:
        action = "Remove the guard." if before else "Remove the files that a guard has left."
    return Effect(change.changed, [action], [short_diff(file) for file in change.files])


def _describe_guard(guard: Guard) -> str:
    """Returns what the guard does, as words to follow "the guard, which"."""
    at_boot = ", switches at boot," if guard.switch else ""
    acts = "switches away from" if guard.action == "fall_back" else "reports"
    limit = "" if guard.native_code else ", without native code"
    metrics = "It writes no metrics until the role's clocksource_guard_metrics names a file."
    if guard.metrics:
        metrics = f"Its metrics go to {guard.metrics}."
    return f"checks every {guard.interval} s{at_boot} and {acts} a wrong TSC{limit}. {metrics}"


_SETTERS: Dict[str, Callable[[Host, Setup, bool], Effect]] = {
    PERSISTED: _set_persisted,
    UNIT: _set_unit,
    ARGUMENTS: _set_arguments,
    FALLBACK: _set_fallback,
    GUARD: _set_guard,
}
