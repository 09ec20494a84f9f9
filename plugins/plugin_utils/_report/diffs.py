"""Makes the diffs of the files that a rollout edits. Hosts share most diffs, so each is made and shown once."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from .host import ReportHost

MOST_SHOWN = 20


@dataclass
class SharedDiff:
    path: str
    text: str
    names: list[str]  # of the hosts that have it


def diffs_of(host: ReportHost) -> list[tuple[str, str]]:
    """Returns the path and the unified diff of each file that the host's change edits."""
    files = host.result.diff if host.result else ()
    diffs = [(file.path, _unified(file.path, file.before or "", file.after or "")) for file in files]
    return [(path, text) for path, text in diffs if text]


def shared_diffs(hosts: Iterable[ReportHost]) -> list[SharedDiff]:
    """Returns each distinct diff, first those that most hosts have."""
    names = defaultdict(list)
    for host in hosts:
        for diff in diffs_of(host):
            names[diff].append(host.name)
    diffs = [SharedDiff(path, text, host_names) for (path, text), host_names in names.items()]
    return sorted(diffs, key=lambda diff: (-len(diff.names), diff.path))


@lru_cache(maxsize=256)
def _unified(path: str, before: str, after: str) -> str:
    return "\n".join(difflib.unified_diff(before.splitlines(), after.splitlines(), path, path, lineterm=""))
