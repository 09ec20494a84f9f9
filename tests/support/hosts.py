"""Saved hosts: the cases in tests/cases/hosts, and made-up ones."""

from pathlib import Path

import yaml
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import diagnose, published
from ansible_collections.timekeeping.linux.plugins.module_utils._front_end import ANSIBLE
from ansible_collections.timekeeping.linux.plugins.module_utils._host.boot_args import parse_boot_args
from ansible_collections.timekeeping.linux.plugins.module_utils._host.hiding import log_without_values
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import (
    ClockProbe,
    Machine,
    Observation,
    Sources,
    Vdso,
    WarpResult,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import AVAILABLE, CURRENT
from ansible_collections.timekeeping.linux.plugins.module_utils._saved.log_scan import scan_log
from ansible_collections.timekeeping.linux.plugins.module_utils._saved.observe import observe_saved

CASES = sorted((Path(__file__).parents[1] / "cases" / "hosts").glob("*.yml"))
INVARIANT = "fpu tsc constant_tsc nonstop_tsc"
VARIABLE = "fpu tsc constant_tsc"
BANNER = "[    0.000000] Linux version 6.1.0 (builder@build.example) (gcc) #1 SMP"
WATCHDOG = "tsc: Marking TSC unstable due to clocksource watchdog"
WARP = "Measured 5120 cycles TSC warp between CPUs, turning off TSC clock."
GUESS = "tsc: Marking TSC unstable due to TSCs unsynchronized"
HALTS = "tsc: Marking TSC unstable due to TSC halts in idle"
REPAIR = "TSC ADJUST compensate: CPU1 observed 18230044120 warp. Adjust: 18230044120"
ADJUSTABLE = f"{INVARIANT} tsc_adjust"
ON_HPET = {CURRENT: "hpet\n", AVAILABLE: "hpet acpi_pm \n", "proc/cpuinfo": f"processor : 0\nflags : lm {INVARIANT}\n"}
NO_PROOF = ClockProbe(Vdso(None, None, "none", {"CLOCK_MONOTONIC": None}), None, None, *["a 32-bit Python"] * 2)


def load_case(path):
    return yaml.safe_load(path.read_text())


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def info(root, kernel_log=None, front_end=ANSIBLE):
    """What clocksource_info returns."""
    return published(diagnose(observe_saved(root and str(root), kernel_log and str(kernel_log)), front_end))


def event_kinds(record):
    return [event["kind"] for event in record["kernel_log"]["events"]]


def probe(path, read_ns=None, mapped=True):
    read_ns = read_ns or (25.0 if path == "vdso" else 600.0)
    return ClockProbe(Vdso(mapped, [], "seccomp", {"CLOCK_MONOTONIC": path}), read_ns, read_ns + 180, None, None, 180.0)


def observed(current, available, *, args="", flags=INVARIANT, log=(), complete=True, live=None, **changes):
    """A made-up host. `live` is a path or a probe; `changes` set the records' fields."""
    machine = Machine("x86_64", "6.1.0", 2, flags.split() or None, None, "", "", "", None, None, False, 1, 1, 0)
    lines = [BANNER if complete else "[ 9.0] eth0: link up", *log]
    seen = Observation(
        sources=Sources(current, available.split() or None),
        machine=machine._replace(**{name: changes.pop(name) for name in Machine._fields if name in changes}),
        boot_args=parse_boot_args(args.split()),
        log=log_without_values(scan_log(["\n".join(lines)], "test")),
        managers=[],
        boot_service=None,
        persisted=None,
        record_error=None,
        probe=probe(live) if isinstance(live, str) else live,
    )
    return seen._replace(**changes)


def facts(current, available, **traits):
    """What clocksource_facts returns on a made-up host."""
    return published(diagnose(observed(current, available, **traits)))


def warp_test(verdict, reason="No warp on CPUs 0-1.", max_warp_ns=0.0):
    return WarpResult(verdict, reason, int(verdict == "fail"), max_warp_ns, 90.0, 100_000, [0, 1], [], [])


def lookup(record, dotted):
    for key in dotted.split("."):
        record = record[key]
    return record


def codes(record):
    return [finding["code"] for finding in record["findings"]]


def message_of(record, code):
    return next(finding["message"] for finding in record["findings"] if finding["code"] == code)
