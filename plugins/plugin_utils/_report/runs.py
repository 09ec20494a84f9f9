"""Makes and parses the name of a run, which is also the name of its directory in the history."""

import os
import re

HISTORY_DIRECTORY = "history"
MARK_LENGTH = 16

_RUN = re.compile(
    rf"\d{{8}}T\d{{6}}Z-(?P<kind>audit|plan|remediate|revert|unreadable)-(?P<mark>[0-9a-f]{{{MARK_LENGTH}}})"
)


def name_run(time: str, kind: str, digest: str = "") -> str:
    """Returns a run's name, made of `time` (in TIME_FORMAT), `kind` and a mark.

    The mark is the start of `digest`, which for a plan is that of its content. Without a digest, the mark is random.
    """
    return f"{re.sub('[-:]', '', time)}-{kind}-{(digest or os.urandom(MARK_LENGTH).hex())[:MARK_LENGTH]}"


def kind_of(run: object) -> str | None:
    """Returns the kind in a run's name, or None if `run` is no such name and so is not safe as a directory's name."""
    found = _RUN.fullmatch(run) if isinstance(run, str) else None
    return found["kind"] if found else None


def kept_report(dest: str, run: str) -> str:
    """Returns the path of a run's report.json in the history."""
    return os.path.join(dest, HISTORY_DIRECTORY, run, "report.json")
