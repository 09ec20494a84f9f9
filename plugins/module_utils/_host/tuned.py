"""The clocksource that tuned's active profiles select."""

import re
from typing import Dict, List, Optional, Set

from .._root import Root

_PROFILES = ("etc/tuned/profiles", "etc/tuned", "usr/lib/tuned/profiles", "usr/lib/tuned")

Sections = Dict[str, Dict[str, str]]


def tuned_source(root: Root, profiles: List[str]) -> Optional[str]:
    sections: Sections = {}
    _load(root, profiles, sections, set())
    variables = sections.get("variables", {})
    included = _parse("[variables]\n" + (root.text(variables.get("include", "")) or ""))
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
                words = [word for word in words if word not in named] if value[:1] == "-" else words + named
    booted = [word.partition("=")[2] for word in words if word.startswith("clocksource=")]
    source = written or (booted[-1] if booted else None)
    return source if source and "$" not in source else None


def _load(root: Root, profiles: List[str], sections: Sections, seen: Set[str]) -> None:
    """A later profile overrides an earlier one, and each overrides those that it includes."""
    for profile in profiles:
        # A profile under /etc may include the packaged one of the same name.
        paths = (f"{directory}/{profile}/tuned.conf" for directory in _PROFILES)
        path = next((path for path in paths if path not in seen and root.exists(path)), None)
        if path is None or len(seen) > 100:
            continue
        seen.add(path)
        own = _parse(root.text(path) or "")
        _load(root, re.findall(r"\w[\w.-]*", own.get("main", {}).get("include", "")), sections, seen)
        for name, options in own.items():
            replaces = options.get("replace", "").lower() in ("true", "1")
            sections[name] = options if replaces else {**sections.get(name, {}), **options}


def _parse(text: str) -> Sections:
    sections: Sections = {}
    options: Dict[str, str] = {}
    for line in (line.partition("#")[0].strip() for line in text.splitlines()):
        key, equals, value = line.partition("=")
        if line.startswith("["):
            options = sections.setdefault(line.strip("[] "), {})
        elif equals:
            options[key.strip()] = value.strip().strip("\"'")
    return sections
