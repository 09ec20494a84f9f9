"""Undo records: small, versioned JSON files."""

import json
import os
import re
from typing import Any, Callable, Dict, Optional, TypeVar

from .._errors import Refusal
from .._root import open_regular
from .atomic import make_directories, write_atomically

Parsed = TypeVar("Parsed")

MAX_RECORD_BYTES = 16 << 20  # a record of boot files holds whole menus, of up to some hundred KiB
MAX_NESTING = 32  # ours nest less than 10 deep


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
        _require_within_limits(content)
        fields = json.loads(content.decode("utf-8"))
        if fields["version"] > version:
            raise Refusal(
                f"The undo record {path} has format {fields['version']}, and this release knows up to {version}. "
                "Use the newer timekeeping.linux that wrote it.",
                "record_too_new",
            )
        if fields["version"] not in range(1, version + 1):
            raise ValueError(f"no release wrote format {fields['version']}")
        return parse(fields)
    except (KeyError, TypeError, ValueError) as error:
        raise Refusal(
            f"The undo record {path} is damaged ({type(error).__name__}: {error}). Restore it from a backup, "
            "or delete it and undo the earlier change by hand.",
            "record_damaged",
        ) from None


def _require_within_limits(content: bytes) -> None:
    if len(content) > MAX_RECORD_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")
    # Brackets in strings do not count. With the escapes gone, every second piece between quotes is a string.
    outside_strings = b"".join(re.sub(rb"\\.", b"", content).split(b'"')[::2])
    depth = 0
    for bracket in re.sub(rb"[^\[\]{}]+", b"", outside_strings):
        depth += 1 if bracket in b"[{" else -1
        if depth > MAX_NESTING:
            raise ValueError(f"it nests deeper than the limit of {MAX_NESTING}")


def save_record(path: str, version: int, fields: Dict[str, Any], mode: int = 0o644) -> None:
    make_directories(os.path.dirname(path))
    text = json.dumps(dict(fields, version=version), indent=1, sort_keys=True)
    write_atomically(path, text.encode("ascii") + b"\n", mode)
