"""The records of where the clocksource was before we changed it, and why. docs/role.md gives their format."""

import re
from typing import Any, Dict, List, NamedTuple, Optional

from .._errors import TimekeepingError
from .._root import Root
from .._storage.places import BOOT_STATE, LASTING_STATE
from .._storage.record import load_record
from .machine import read_boot_id
from .records import Fallback, Persisted

VERSION = 1
SWITCH_RECORD = f"{BOOT_STATE}/switch.json"
PERSIST_RECORD = f"{LASTING_STATE}/clocksource.json"
UNDONE_MARK = f"{BOOT_STATE}/undone.json"  # what was persisted has been taken back during this boot
FALLBACK_RECORD = f"{LASTING_STATE}/fallback.json"
SOURCE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:@,+-]{0,30}\Z")  # the kernel holds 31 bytes


class Origin(NamedTuple):
    source: str
    override: str  # what to write to get it back; empty clears the override


class PersistRecord(NamedTuple):
    origin: Origin
    target: str
    method: str
    add: List[str]
    remove: List[str]
    boot_id: Optional[str]


def load_switch_record(root: Root) -> Optional[Origin]:
    return load_record(root.path(SWITCH_RECORD), VERSION, _origin)


def load_persist_record(root: Root) -> Optional[PersistRecord]:
    return load_record(root.path(PERSIST_RECORD), VERSION, _persist_record)


def read_persisted(root: Root) -> Optional[Persisted]:
    record = load_persist_record(root)
    if record is None:
        return None
    this_boot = record.boot_id is not None and record.boot_id == read_boot_id(root)
    return Persisted(record.target, record.method, record.add, record.remove, this_boot)


def read_fallback(root: Root) -> Optional[Fallback]:
    return load_record(root.path(FALLBACK_RECORD), VERSION, _fallback)


def require_source_name(name: Optional[str]) -> str:
    if not SOURCE_NAME.match(name or ""):
        raise TimekeepingError(f"{name!r} is not a clocksource name. Give one such as tsc or kvm-clock.", "bad_name")
    return str(name)


def _origin(fields: Dict[str, Any]) -> Origin:
    source = _source_name(fields["source"])
    if fields["override"] not in ("", source):
        raise ValueError(f"override {fields['override']!r} is neither empty nor the source")
    return Origin(source, fields["override"])


def _persist_record(fields: Dict[str, Any]) -> PersistRecord:
    return PersistRecord(
        _origin(fields["origin"]),
        _source_name(fields["target"]),
        str(fields["method"]),
        _words(fields["add"]),
        _words(fields["remove"]),
        fields["boot_id"],
    )


def _fallback(fields: Dict[str, Any]) -> Fallback:
    return Fallback(*_words([fields[name] for name in Fallback._fields]))


def _source_name(value: Any) -> str:
    if not SOURCE_NAME.match(value):
        raise ValueError(f"{value!r} is not a clocksource name")
    return str(value)


def _words(value: Any) -> List[str]:
    if not isinstance(value, list) or not all(isinstance(word, str) for word in value):
        raise TypeError(f"{value!r} is not a list of arguments")
    return value
