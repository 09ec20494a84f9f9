"""The name of a run, which is also that of its directory in the history."""

import os
import re

HISTORY_DIRECTORY = "history"
MARK_LENGTH = 16

_RUN = re.compile(
    rf"\d{{8}}T\d{{6}}Z-(?P<kind>audit|plan|remediate|revert|unreadable)-(?P<mark>[0-9a-f]{{{MARK_LENGTH}}})"
)


def name_run(time: str, kind: str, digest: str = "") -> str:
    """`time` is in TIME_FORMAT. A plan is named by the `digest` of its content, and any other run at random."""
    return f"{re.sub('[-:]', '', time)}-{kind}-{(digest or os.urandom(MARK_LENGTH).hex())[:MARK_LENGTH]}"


def kind_of(run: object) -> str | None:
    """None if it names no run, and so is not safe as a directory's name."""
    found = _RUN.fullmatch(run) if isinstance(run, str) else None
    return found["kind"] if found else None


def kept_report(dest: str, run: str) -> str:
    return os.path.join(dest, HISTORY_DIRECTORY, run, "report.json")
