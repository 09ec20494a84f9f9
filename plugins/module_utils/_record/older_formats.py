"""Converts what releases 1.0.0, 1.1.0 and 2.0.0 stored into the current record."""

from typing import Any, Callable, Dict

from .._root import Root
from .._storage.places import EARLIER_LASTING_FILES, EARLIER_RUN_FILES
from .._storage.record import load_record, typed
from .._units.installed import read_boot_unit, read_guard
from .model import ARGUMENTS, FALLBACK, GUARD, PERSISTED, SOURCE, UNIT, Change, Kind, Origin, Record, Stage

_FORMAT = 1  # of each of the earlier files
_KINDS_BY_CODE = {"fell_back": Kind.FALLBACK, "guarded": Kind.GUARD}
# Each kind of step in pending.json: the part that it sets, and the key of its new value.
_STEPS = {
    "switch": (SOURCE, "name"),
    "switch_back": (SOURCE, "name"),
    "remember": (PERSISTED, "record"),
    "set_fallback": (FALLBACK, "record"),
    "edit_arguments": (ARGUMENTS, "id"),
    "revert_arguments": (ARGUMENTS, "id"),
    "set_service": (UNIT, "name"),
    "set_guard": (GUARD, "guard"),
}


def with_kind_and_stage(change: Change) -> Change:
    """Returns the change with a kind and a stage, which releases before 3.0.0 did not store.

    The stage `apply` is safe to assume, because there the next run checks which parts are already set.
    """
    if change.request.get("state") == "absent":
        kind = Kind.UNDO
    elif change.request.get("trial"):
        kind = Kind.TRIAL
    else:
        kind = _KINDS_BY_CODE.get(change.code, Kind.MOVE)
    return change._replace(kind=kind, stage=Stage.ROLL_BACK if change.is_being_rolled_back else Stage.APPLY)


def with_earlier_files(root: Root, record: Record, parse_record: Callable[[Dict[str, Any]], Record]) -> Record:
    """Returns the record, completed from the files of releases 1.0.0 and 1.1.0.

    The record's next write removes those files, but an old guard may write them again.
    """

    def part(name: str, field: str) -> Any:
        return load_record(root.to_read(name), _FORMAT, lambda fields: getattr(parse_record({field: fields}), field))

    def change(name: str) -> Any:
        return load_record(root.to_read(name), _FORMAT, lambda fields: _earlier_change(root, record, fields))

    persisted, fallback, lasting_pending = EARLIER_LASTING_FILES
    switched, undone, run_pending = EARLIER_RUN_FILES
    record = record._replace(
        persisted=record.persisted or part(persisted, "persisted"),
        fallback=record.fallback or part(fallback, "fallback"),
        switched_from=record.switched_from or part(switched, "switched_from"),
        undone=record.undone or root.exists(undone),
    )
    return record._replace(pending=record.pending or change(lasting_pending) or change(run_pending))


def _earlier_change(root: Root, record: Record, fields: Dict[str, Any]) -> Change:
    """Converts a pending change of release 1.1.0, which listed steps with their new and previous values."""
    source_before = fields["before"]["current"]
    # The clocksource before any switch in this boot.
    first_origin = record.switched_from or Origin(source_before, source_before)
    origin = record.persisted.origin if record.persisted else first_origin
    unit = read_boot_unit(root)
    guard = read_guard(root)
    old: Dict[str, Any] = {
        PERSISTED: record.persisted and {**record.persisted._asdict(), "origin": origin._asdict()},
        UNIT: unit and unit.source,
        GUARD: guard and guard._asdict(),
        FALLBACK: record.fallback and record.fallback._asdict(),
    }
    new = dict(old)
    parts = []
    fault = None
    for step in fields["steps"]:
        part, key = _STEPS[step["kind"]]
        new[part] = step[key]
        old[part] = step.get("previous")
        if part == SOURCE:
            for side in (old, new):
                name = side[part]
                is_switched_away = name != first_origin.source and step["kind"] == "switch"
                choice = first_origin if name == first_origin.source else Origin(name, name)
                switched_from = first_origin._asdict() if is_switched_away else None
                side[part] = {"choice": choice._asdict(), "switched_from": switched_from}
        elif part == PERSISTED:
            for side in (old, new):
                side[part] = side[part] and {"origin": origin._asdict(), "boot_id": fields["boot_id"], **side[part]}
        elif part == ARGUMENTS:
            old[part] = {"id": step["id"]}
            new[part] = {"id": step["id"], "line": step if "add" in step else None}
        elif part == FALLBACK and new[part]:
            # A new fault is no part to set: a change keeps it in `fault`, and records it with its switch.
            fault = new[part]
            continue
        parts.append(part)
    translated = {"run": fields["id"], "parts": parts, "old": old, "new": new, "fault": fault}
    return with_kind_and_stage(typed(Change, {**fields, **translated}))
