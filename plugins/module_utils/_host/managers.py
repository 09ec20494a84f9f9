"""Other tools that set the clocksource, found by their configuration."""

import re
from typing import List, Optional, Set

from .._root import Root
from .records import Manager

_TUNED_PROFILES = ("etc/tuned/profiles", "etc/tuned", "usr/lib/tuned/profiles", "usr/lib/tuned")
_TUNED_SETTING = re.compile(
    r"""^[ \t]*(?:/sys/\S*/current_clocksource[ \t]*=[ \t]*|cmdline\w*[ \t]*=(?:[^#\n]*[ \t+"'])?clocksource=)"""
    r"""["']?([^\s"'#]+)""",
    re.MULTILINE,
)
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
    source = _tuned_source(root, (root.text("etc/tuned/active_profile") or "").split(), set())
    if source:
        managers.append(Manager("tuned", source))
    for name, path, setting in _TUNERS:
        text = root.text(path)
        if text and re.search(r"(?m)^[ \t]*" + setting, text) and Manager(name, None) not in managers:
            managers.append(Manager(name, None))
    return managers


def _tuned_source(root: Root, profiles: List[str], seen: Set[str]) -> Optional[str]:
    """A later profile overrides an earlier one, and each overrides those that it includes."""
    for profile in reversed(profiles):
        # A profile under /etc may include the packaged one of the same name.
        paths = (f"{directory}/{profile}/tuned.conf" for directory in _TUNED_PROFILES)
        path = next((path for path in paths if path not in seen and root.exists(path)), None)
        if path is None:
            continue
        seen.add(path)
        text = root.text(path) or ""
        settings: List[str] = _TUNED_SETTING.findall(text)
        includes = " ".join(re.findall(r"(?m)^[ \t]*include[ \t]*=(.*)$", text))
        source = settings[-1] if settings else _tuned_source(root, re.findall(r"\w[\w.-]*", includes), seen)
        if source:
            return source
    return None
