"""Reads the record from its two places, together with the files in which releases 1.0.0 and 1.1.0 kept its parts."""

import hashlib
from typing import Any, Callable, Dict, Optional, TypeVar

from .._root import Root
from .._storage.places import BOOT_RECORD, BOOT_STATE, LASTING_STATE, RECORD
from .._storage.record import load_record, typed
from .change_record import (
    ARGUMENTS,
    FALLBACK,
    GUARD,
    PERSISTED,
    SOURCE,
    UNIT,
    VERSION,
    Change,
    Origin,
    Record,
)
from .source_names import SOURCE_NAME
from .units import read_boot_unit, read_guard

Parsed = TypeVar("Parsed")

MACHINE_UUID = "sys/class/dmi/id/product_uuid"
EARLIER_LASTING_FILES = [f"{LASTING_STATE}/{name}.json" for name in ("clocksource", "fallback", "pending")]
EARLIER_BOOT_FILES = [f"{BOOT_STATE}/{name}.json" for name in ("switch", "undone", "pending")]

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


def read_record(root: Root) -> Record:
    """Raises a Refusal that names a file which is damaged or newer."""
    lasting = read_lasting_record(root)
    record = _with_earlier_files(root, _load(root, BOOT_RECORD, _record) or lasting)
    recorded_on = record.fallback and record.fallback.machine
    if recorded_on and machine_name(root) not in (None, recorded_on):  # this disk is a copy of another machine's
        return record._replace(fallback=None)
    return record


def read_lasting_record(root: Root) -> Record:
    return _load(root, RECORD, _record) or Record()


def machine_name(root: Root) -> Optional[str]:
    """A digest, since only root may read the UUID, and anybody the record. The boot unit computes the same."""
    uuid = root.text(MACHINE_UUID)
    return hashlib.sha256(f"{uuid.lower()}\n".encode()).hexdigest() if uuid else None


def _load(root: Root, name: str, parse: Callable[[Dict[str, Any]], Parsed]) -> Optional[Parsed]:
    return load_record(root.to_read(name), VERSION, parse)


def _record(fields: Dict[str, Any]) -> Record:
    record = typed(Record, fields)
    for origin in filter(None, (record.switched_from, record.persisted and record.persisted.origin)):
        if not SOURCE_NAME.match(origin.source) or origin.override not in ("", origin.source):
            raise ValueError(f"{origin.source!r} with the override {origin.override!r} is no clocksource to return to")
    return record


def _with_earlier_files(root: Root, record: Record) -> Record:
    """They go with the record's next write. A guard of those releases can write them again until it is updated."""

    def part(name: str, field: str) -> Any:
        return _load(root, name, lambda fields: getattr(_record({field: fields}), field))

    persisted, fallback, lasting_pending = EARLIER_LASTING_FILES
    switched, undone, boot_pending = EARLIER_BOOT_FILES
    record = record._replace(
        persisted=record.persisted or part(persisted, "persisted"),
        fallback=record.fallback or part(fallback, "fallback"),
        switched_from=record.switched_from or part(switched, "switched_from"),
        undone=record.undone or root.exists(undone),
    )

    def change(fields: Dict[str, Any]) -> Change:
        return _earlier_change(root, record, fields)

    pending = record.pending or _load(root, lasting_pending, change) or _load(root, boot_pending, change)
    return record._replace(pending=pending)


def _earlier_change(root: Root, record: Record, fields: Dict[str, Any]) -> Change:
    """Release 1.1.0 listed steps, each with its new value and the one that it replaced."""
    start = fields["before"]["current"]
    origin = record.persisted.origin if record.persisted else record.switched_from or Origin(start, start)
    unit, guard = read_boot_unit(root), read_guard(root)
    old: Dict[str, Any] = {
        PERSISTED: record.persisted and {**record.persisted._asdict(), "origin": origin._asdict()},
        UNIT: unit and unit.source,
        GUARD: guard and guard._asdict(),
        FALLBACK: record.fallback and record.fallback._asdict(),
    }
    new, parts, fault = dict(old), [], None
    for step in fields["steps"]:
        part, key = _STEPS[step["kind"]]
        new[part], old[part] = step[key], step.get("previous")
        if part == SOURCE:
            first = record.switched_from or Origin(start, start)
            for side in (old, new):
                name = side[part]
                away = name != first.source and step["kind"] == "switch"
                choice = first if name == first.source else Origin(name, name)
                side[part] = {"choice": choice._asdict(), "switched_from": first._asdict() if away else None}
        elif part == PERSISTED:
            for side in (old, new):
                side[part] = side[part] and {"origin": origin._asdict(), "boot_id": fields["boot_id"], **side[part]}
        elif part == ARGUMENTS:
            old[part] = {"id": step["id"]}
            new[part] = {"id": step["id"], "line": step if "add" in step else None}
        elif part == FALLBACK and new[part]:
            fault = new[part]
            continue
        parts.append(part)
    return typed(Change, {**fields, "run": fields["id"], "parts": parts, "old": old, "new": new, "fault": fault})
