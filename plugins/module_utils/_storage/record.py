"""Reads and writes small, versioned JSON files, and checks their values against types."""

import functools
import json
import os
from typing import Any, Callable, Dict, List, Optional, Type, TypeVar

from .._codes import Code
from .._errors import Refusal
from .._root import open_regular
from .atomic import make_directories, write_atomically

Parsed = TypeVar("Parsed")

MAX_RECORD_BYTES = 16 << 20  # a record of boot files holds whole menus, of up to some hundred KiB
LARGEST_FIGURE = 1e18  # no measurement comes near it, and no sum of such figures overflows


def load_record(path: str, version: int, parse: Callable[[Dict[str, Any]], Parsed]) -> Optional[Parsed]:
    """Returns the parsed record, or None if there is no file. Refuses a damaged or newer record.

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
                Code.RECORD_TOO_NEW,
            )
        if fields["version"] not in range(1, version + 1):
            raise ValueError(f"no release wrote format {fields['version']}")
        return parse(fields)
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise Refusal(
            f"The undo record {path} is damaged ({type(error).__name__}: {error}). Restore it from a backup, "
            "or delete it and undo the earlier change by hand.",
            Code.RECORD_DAMAGED,
        ) from None


class WrongShape(TypeError):
    """A JSON value does not fit its type. `where` is the path to that value, as in .findings[0].code."""

    where = ""


def typed(kind: Type[Parsed], value: Any) -> Parsed:
    """Converts a JSON value to the record, list or mapping that `kind` describes, or raises WrongShape.

    A field that is missing gets its default, and one that the record does not have is ignored.
    """
    parsed: Parsed = _reader(kind)(value)  # type: ignore[arg-type]
    return parsed


@functools.lru_cache(None)
def _reader(kind: Any, within: Any = None) -> Callable[[Any], Any]:
    """Returns a function that converts a JSON value to `kind`. `within` is the record type that contains it.

    The function is cached, since a fleet's report has millions of values.
    """
    if hasattr(kind, "__forward_arg__"):  # a record that holds more of its own kind
        return functools.partial(typed, within)
    kind = getattr(kind, "__supertype__", kind)  # a NewType is stored as its base type
    parts = list(getattr(kind, "__args__", None) or ())
    if kind is Any:
        return lambda value: value
    if type(None) in parts:  # the only unions in our records are Optional
        read = _reader(parts[0], within)
        return lambda value: None if value is None else read(value)
    if hasattr(kind, "_fields"):
        field_readers = {name: _reader(part, kind) for name, part in kind.__annotations__.items()}
        return functools.partial(_record, kind, field_readers)
    if parts:
        return functools.partial(_list if len(parts) == 1 else _mapping, _reader(parts[-1], within))
    return _number if kind is float else functools.partial(_instance, kind)


def _record(kind: Any, readers: Dict[str, Callable[[Any], Any]], value: Any) -> Any:
    given = _instance(dict, value)
    fields = []
    try:
        for name, read in readers.items():
            fields.append(read(given[name]) if name in given else kind._field_defaults[name])
    except KeyError:
        raise inside(f".{name}", WrongShape(f"{name} is missing")) from None
    except WrongShape as error:
        raise inside(f".{name}", error) from None
    return kind._make(fields)


def _list(read: Callable[[Any], Any], value: Any) -> List[Any]:
    given = _instance(list, value)
    items = []
    try:
        for item in given:
            items.append(read(item))
    except WrongShape as error:
        raise inside(f"[{len(items)}]", error) from None
    return items


def _mapping(read: Callable[[Any], Any], value: Any) -> Dict[str, Any]:
    given = _instance(dict, value)
    items = {}
    try:
        for name, item in given.items():
            items[name] = read(item)
    except WrongShape as error:
        raise inside(f".{name}", error) from None
    return items


def _number(value: Any) -> Any:
    is_number = isinstance(value, (int, float)) and not isinstance(value, bool)
    if is_number and abs(value) < LARGEST_FIGURE:  # NaN fails too
        return value
    raise WrongShape(f"{value!r:.60} is not a usable number")


def _instance(kind: Any, value: Any) -> Any:
    """Returns `value` if it is of type `kind`. A subclass will do, since Ansible wraps values in its own types."""
    is_unwanted_bool = isinstance(value, bool) and kind is not bool  # Python counts a bool as an int
    if isinstance(value, kind) and not is_unwanted_bool:
        return value
    raise WrongShape(f"{value!r:.60} is not of type {kind.__name__}")


def inside(step: str, error: WrongShape) -> WrongShape:
    """Returns `error`, with `step` put at the start of its path."""
    error.where = step + error.where
    return error


def save_record(path: str, version: int, fields: Dict[str, Any], mode: int = 0o644) -> None:
    make_directories(os.path.dirname(path))
    text = json.dumps(dict(fields, version=version), indent=1, sort_keys=True)
    write_atomically(path, text.encode("ascii") + b"\n", mode)
