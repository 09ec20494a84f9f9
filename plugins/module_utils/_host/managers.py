"""Finds other tools that set the clocksource, by their configuration."""

import re
from typing import Dict, List, Optional, Set, Tuple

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

_TUNED_PROFILES = ("etc/tuned/profiles", "etc/tuned", "usr/lib/tuned/profiles", "usr/lib/tuned")

Sections = Dict[str, Dict[str, str]]


def read_managers(root: Root) -> List[Manager]:
    managers = []
    source = _tuned_source(root)
    if source:
        managers.append(Manager("tuned", source))
    if _is_eks_image(root):
        # Some releases of the script choose by platform, and the others always take tsc.
        by_platform = "kvm-clock" in (root.text("usr/bin/configure-clocksource") or "")
        managers.append(Manager("eks", None if by_platform else "tsc"))
    for name, path, setting in _TUNERS:
        text = root.text(path)
        if text and re.search(r"(?m)^[ \t]*" + setting, text) and Manager(name, None) not in managers:
            managers.append(Manager(name, None))
    return managers


def tool_that_sets_reliable(root: Root) -> Optional[str]:
    """Returns the tool that puts tsc=reliable on the command line, and would put it back."""
    __, tuned_arguments = _tuned_settings(root)
    if "tsc=reliable" in tuned_arguments:
        return "tuned"
    return "eks" if _is_eks_image(root) else None


def _is_eks_image(root: Root) -> bool:
    return "configure-clocksource.service" in root.names("etc/systemd/system/multi-user.target.wants")


def _tuned_source(root: Root) -> Optional[str]:
    """Returns the clocksource that tuned's active profiles select, or None."""
    written, words = _tuned_settings(root)
    booted = [word.partition("=")[2] for word in words if word.startswith("clocksource=")]
    source = written or (booted[-1] if booted else None)
    return source if source and "$" not in source else None


def _tuned_settings(root: Root) -> Tuple[Optional[str], List[str]]:
    """Returns what tuned's active profiles write to current_clocksource, and their boot arguments."""
    profiles = (root.text("etc/tuned/active_profile") or "").split()
    if not profiles:
        return None, []
    sections: Sections = {}
    _load_profiles(root, profiles, sections, set())
    variables = sections.get("variables", {})
    included = _parse_profile("[variables]\n" + (root.text(variables.get("include", "")) or ""))
    variables = {**included["variables"], **variables}
    written: Optional[str] = None
    words: List[str] = []
    for options in sections.values():
        if options.get("enabled", "true").lower() in ("false", "0"):
            continue
        for key, raw in options.items():
            value = re.sub(r"\$\{(\w+)\}", lambda match: variables.get(match.group(1), match.group()), raw)
            if re.fullmatch(r"/sys/\S*/current_clocksource", key):
                written = value
            elif key.startswith("cmdline") and options is not sections.get("variables"):
                named = value.lstrip("+-").split()
                if value.startswith("-"):
                    words = [word for word in words if word not in named]
                else:
                    words += named
    return written, words


def _load_profiles(root: Root, profiles: List[str], sections: Sections, seen: Set[str]) -> None:
    """Merges tuned's profiles into `sections`.

    A later profile overrides an earlier one, and each overrides those that it includes.
    """
    for profile in profiles:
        # A profile under /etc may include the packaged one of the same name.
        paths = (f"{directory}/{profile}/tuned.conf" for directory in _TUNED_PROFILES)
        path = next((path for path in paths if path not in seen and root.exists(path)), None)
        if path is None or len(seen) > 100:  # far more profiles than any real host includes
            continue
        seen.add(path)
        profile_sections = _parse_profile(root.text(path) or "")
        _load_profiles(
            root, re.findall(r"\w[\w.-]*", profile_sections.get("main", {}).get("include", "")), sections, seen
        )
        for name, options in profile_sections.items():
            replaces = options.get("replace", "").lower() in ("true", "1")
            sections[name] = options if replaces else {**sections.get(name, {}), **options}


def _parse_profile(text: str) -> Sections:
    sections: Sections = {}
    options: Dict[str, str] = {}
    for line in (line.partition("#")[0].strip() for line in text.splitlines()):
        key, equals, value = line.partition("=")
        if line.startswith("["):
            options = sections.setdefault(line.strip("[] "), {})
        elif equals:
            options[key.strip()] = value.strip().strip("\"'")
    return sections
