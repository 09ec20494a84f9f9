"""Reads the record from its two places. _change/README.md describes them."""

from typing import Any, Dict, Optional

from .._host.machine import machine_digest
from .._host.source_names import SOURCE_NAME
from .._host.sources import read_sources
from .._root import Root
from .._rules import came_from_a_bad_rtc
from .._storage.places import EARLIER_LASTING_FILES, EARLIER_RUN_FILES, RECORD, RUN_RECORD
from .._storage.record import load_record, typed
from .model import VERSION, Kind, Record, Stage


def read_record(root: Root) -> Record:
    """Returns the host's record, from /run if it is there and else from the disk.

    Raises a Refusal that names the file if one is damaged or from a newer release.
    """
    lasting = read_lasting_record(root)
    record = _load(root, RUN_RECORD) or lasting
    # Where /run is full, a fault reaches only the disk.
    record = record._replace(fallback=record.fallback or lasting.fallback)
    if any(map(root.exists, EARLIER_LASTING_FILES + EARLIER_RUN_FILES)):
        from .older_formats import with_earlier_files  # pylint: disable=import-outside-toplevel  # few hosts need it

        record = with_earlier_files(root, record, parse_record)
    if record.fallback and came_from_a_bad_rtc(record.fallback, read_sources(root).available or []):
        return record._replace(fallback=None)
    return record


def read_lasting_record(root: Root) -> Record:
    """Returns the record on the disk, which survives a reboot, or an empty record if there is none."""
    return _load(root, RECORD) or Record()


def parse_record(fields: Dict[str, Any]) -> Record:
    """Returns the record in JSON's `fields`. Raises TypeError or ValueError if they are damaged."""
    record = typed(Record, fields)
    for origin in filter(None, (record.switched_from, record.persisted and record.persisted.origin)):
        if not SOURCE_NAME.match(origin.source) or origin.override not in ("", origin.source):
            raise ValueError(f"{origin.source!r} with the override {origin.override!r} is no clocksource to return to")
    change = record.pending
    if change and not change.kind:
        from .older_formats import with_kind_and_stage  # pylint: disable=import-outside-toplevel  # few hosts need it

        return record._replace(pending=with_kind_and_stage(change))
    if change and (change.kind not in Kind.ALL or change.stage not in Stage.ALL):
        raise ValueError(f"no change has the kind {change.kind!r} and the stage {change.stage!r}")
    return record


def _load(root: Root, name: str) -> Optional[Record]:
    """Returns the record in one file, or None. A fallback that was proved on another machine is left out."""
    record = load_record(root.to_read(name), VERSION, parse_record)
    if record is None or record.fallback is None:
        return record
    proved_on_machine = record.fallback.machine
    is_copy_from_other_machine = proved_on_machine and machine_digest(root) not in (None, proved_on_machine)
    return record._replace(fallback=None) if is_copy_from_other_machine else record
