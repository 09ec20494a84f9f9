"""Makes the shell words of the commands that a report offers."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._front_end import as_typed


def checkout_launcher() -> list[str]:
    """Returns the words that must precede a command in a git checkout, or none in an installed collection.

    In a checkout, Ansible and the collection are found only through scripts/env.
    """
    script = Path(__file__).resolve().parents[3] / "scripts" / "env"
    return [short_path(str(script)), "--audit"] if script.exists() else []


def short_path(path: str) -> str:
    """Returns `path` relative to the working directory if it is inside that, and otherwise unchanged."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def extra_variable(name: str, value: Any) -> list[str]:
    """Returns the -e option that sets a variable.

    A value that is not one simple word is written as JSON, since Ansible splits name=value at spaces and quotes again
    after the shell.
    """
    is_simple = not isinstance(value, list | dict) and re.fullmatch(r"[\w./+@:%-]+", as_typed(value))
    return ["-e", f"{name}={as_typed(value)}" if is_simple else json.dumps({name: value})]


def extra_variables(values: Mapping[str, Any]) -> list[str]:
    return [word for name, value in values.items() for word in extra_variable(name, value)]
