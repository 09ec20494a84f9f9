"""Simulated hosts as earlier releases left them. Each fixture holds the files that the release wrote."""

import functools
import json
import lzma

from tests.support.controller import REPOSITORY
from tests.support.hosts import write_files

FIXTURES = {
    "1.0.0": REPOSITORY / "tests/fixtures/first_release/role",
    "1.1.0": REPOSITORY / "tests/fixtures/second_release/role",
    "2.0.0": REPOSITORY / "tests/fixtures/third_release/role",
}


def states_of(release):
    return sorted(path.stem for path in FIXTURES[release].glob("*.json") if path.stem != "report")


def untouched_traits(release, state):
    """The host that the release began with."""
    if release == "1.0.0":
        return {"args": "clocksource=hpet"} if state in ("rebooted", "undone") else {}
    return _saved(release, state).get("host", {"args": "clocksource=hpet"})


def left_by_release(new_host, release, state, **traits):
    host, saved = new_host(**{**untouched_traits(release, state), **traits}), _saved(release, state)
    if release == "1.0.0":
        saved = {"files": saved, "override": "hpet" if state == "undone" else "tsc"}
    for name, content in saved["files"].items():
        if isinstance(content, str):
            write_files(host.directory, {name: content})
        elif "packed" in content:
            write_files(host.directory, {name: _unpacked(FIXTURES[release] / content["packed"])})
        else:
            (host.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (host.directory / name).symlink_to(content["link"])
    host.write_override(saved["override"])
    return host


def _saved(release, state):
    return json.loads((FIXTURES[release] / f"{state}.json").read_text())


@functools.cache
def _unpacked(path):
    return lzma.decompress(path.read_bytes()).decode()
