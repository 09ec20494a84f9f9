"""Finds the directory of node_exporter's textfile collector, and the metrics that a guard has left in it.

It reads the exporter's configuration, which only root can write. Any user could start a process of that name.
"""

import re
from typing import Iterator, Optional

from .._root import Root
from .._storage.places import EARLIER_GUARD_STATE
from .rounds import ROUND_FILE

METRICS_NAME = "timekeeping.prom"
_CONFIGURATION = (  # in the order in which they override each other
    *("etc/default", "etc/sysconfig", "etc/conf.d"),
    *("etc/systemd/system", "usr/local/lib/systemd/system", "usr/lib/systemd/system", "lib/systemd/system"),
)
_NAME = re.compile(r"(?:prometheus[-_])?node[-_]exporter(?:\.service(?:\.d)?)?\Z")
_OPTION = re.compile(r"""(?m)^(?![ \t]*[#;]).*-collector\.textfile\.directory[= \t]+\\?["']?(/[^\s"'\\]+)""")
_DEBIAN_PROGRAM = "usr/bin/prometheus-node-exporter"
_DEBIAN_DEFAULT = "/var/lib/prometheus/node-exporter"


def textfile_directory(root: Root) -> Optional[str]:
    named = (directory for name in _files(root) for directory in reversed(_OPTION.findall(root.text(name) or "")))
    directory = next(named, _DEBIAN_DEFAULT if root.exists(_DEBIAN_PROGRAM) else None)
    return directory.rstrip("/") if directory else None


def abandoned_metrics(root: Root) -> Optional[str]:
    """Returns the metrics file of a guard that has made no round in this boot, or None.

    node_exporter would serve that file for ever.
    """
    directory = textfile_directory(root)
    if directory is None or root.exists(ROUND_FILE) or root.exists(EARLIER_GUARD_STATE):
        return None
    path = f"{directory}/{METRICS_NAME}"
    return path if "timekeeping_guard_" in (root.text(path) or "") else None


def _files(root: Root) -> Iterator[str]:
    """Yields the files that may configure node_exporter, the one with the highest priority first."""
    for directory in _CONFIGURATION:
        for name in filter(_NAME.match, reversed(root.names(directory))):  # a unit's drop-ins before the unit
            drop_ins = [f"{directory}/{name}/{file}" for file in root.names(f"{directory}/{name}")]
            yield from (file for file in reversed(drop_ins) if file.endswith(".conf"))
            yield f"{directory}/{name}"
