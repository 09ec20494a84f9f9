"""Other tools that set the clocksource, found by their configuration."""

import re
from typing import List

from .._root import Root
from .records import Manager

_YAML_TRUE = r"[ \t]*:[ \t]*(?i:true|yes|on)\b"
_SCYLLA_SWITCH = r"""SET_CLOCKSOURCE=["']?yes"""
# Tools that choose the source by platform, and the setting that tells them to.
_TUNERS = (
    ("rpk", "etc/redpanda/redpanda.yaml", "tune_clocksource" + _YAML_TRUE),
    ("perftune", "etc/scylla.d/perftune.yaml", "tune_clock" + _YAML_TRUE),
    ("perftune", "etc/default/scylla-server", _SCYLLA_SWITCH),
    ("perftune", "etc/sysconfig/scylla-server", _SCYLLA_SWITCH),
)


def read_managers(root: Root) -> List[Manager]:
    managers = []
    profiles = (root.text("etc/tuned/active_profile") or "").split()
    if profiles:
        from .tuned import tuned_source  # only now: a target compiles every import on every run

        source = tuned_source(root, profiles)
        managers += [Manager("tuned", source)] if source else []
    if "configure-clocksource.service" in root.names("etc/systemd/system/multi-user.target.wants"):
        # Some releases of the script choose by platform, and the others always take tsc.
        by_platform = "kvm-clock" in (root.text("usr/bin/configure-clocksource") or "")
        managers.append(Manager("eks", None if by_platform else "tsc"))
    for name, path, setting in _TUNERS:
        text = root.text(path)
        if text and re.search(r"(?m)^[ \t]*" + setting, text) and Manager(name, None) not in managers:
            managers.append(Manager(name, None))
    return managers
