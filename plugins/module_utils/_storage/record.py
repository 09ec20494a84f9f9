"""Undo records: small, versioned JSON files."""

import json
import os
from typing import Any, Callable, Dict, Optional, Type, TypeVar, Union

from .._errors import Refusal
from .._root import open_regular
from .atomic import make_directories, write_atomically

Parsed = TypeVar("Parsed")

MAX_RECORD_BYTES = 16 << 20  # a record of boot files holds whole menus, of up to some hundred KiB


def load_record(path: str, version: int, parse: Callable[[Dict[str, Any]], Parsed]) -> Optional[Parsed]:
    """None if there is no record.

    `parse` takes every format up to `version`, and raises KeyError, TypeError or ValueError on a damaged record.
    """
    try:
        with open_regular(path) as file:
            content = file.read(MAX_RECORD_BYTES + 1)
    except FileNotFoundError:
        return None
    try:
        if len(content) > MAX_RECORD_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")
        fields = json.loads(content)
        if fields["version"] > version:
            raise Refusal(
                f"The undo record {path} has format {fields['version']}, and this release knows up to {version}. "
                "Use the newer timekeeping.linux that wrote it.",
                "record_too_new",
            )
        if fields["version"] not in range(1, version + 1):
            raise ValueError(f"no release wrote format {fields['version']}")
        return parse(fields)
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise Refusal(
            f"The undo record {path} is damaged ({type(error).__name__}: {error}). Restore it from a backup, "
            "or delete it and undo the earlier change by hand.",
            "record_damaged",
        ) from None


def typed(kind: Type[Parsed], value: Any) -> Parsed:
    """JSON's `value` as the record, list or mapping that `kind` describes. Raises TypeError if it has another shape.

    A field that is missing gets its default, and one that the record does not have is ignored.
    """
    parsed: Parsed = _typed(kind, value)
    return parsed


def _typed(kind: Any, value: Any) -> Any:
    parts = getattr(kind, "__args__", None)
    if kind is Any:
        return value
    if getattr(kind, "__origin__", None) is Union:  # only ever Optional
        return None if value is None else _typed(kind.__args__[0], value)
    if hasattr(kind, "_fields") and isinstance(value, dict):
        types = kind.__annotations__
        return kind(**{name: _typed(types[name], item) for name, item in value.items() if name in types})
    if parts and len(parts) == 1 and isinstance(value, list):
        return [_typed(parts[0], item) for item in value]
    if parts and len(parts) == 2 and isinstance(value, dict):
        return {name: _typed(parts[1], item) for name, item in value.items()}
    if kind in (bool, int, float, str) and type(value) in ((int, float) if kind is float else (kind,)):
        return value
    raise TypeError(f"{value!r:.60} is not of type {getattr(kind, '__name__', kind)}")


def save_record(path: str, version: int, fields: Dict[str, Any], mode: int = 0o644) -> None:
    make_directories(os.path.dirname(path))
    text = json.dumps(dict(fields, version=version), indent=1, sort_keys=True)
    write_atomically(path, text.encode("ascii") + b"\n", mode)
