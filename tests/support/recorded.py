"""Fleets of simulated hosts: the real diagnosis of the saved roots in tests/cases/hosts, with made-up timings."""

import functools
import json
import random
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import diagnose, published
from ansible_collections.timekeeping.linux.plugins.module_utils._host.boot_args import parse_boot_args
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import (
    ClockChecks,
    ClockProbe,
    MeasuredRate,
    NtpStatus,
    OffsetReading,
    References,
    Vdso,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.calls import CALL_NAMES
from ansible_collections.timekeeping.linux.plugins.module_utils._plain import plain
from ansible_collections.timekeeping.linux.plugins.module_utils._saved.observe import observe_saved
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.callers import summarize
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.processes import Identity
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.watch import CallCounts
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import files
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.collect import collect_host
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.group_by import read_variables
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.history import History
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.model import Report

from tests.support.controller import REPOSITORY
from tests.support.hosts import load_case, warp_test, write_files

ONE_HIDDEN = "# 1 other argument hidden\n"
CASES = REPOSITORY / "tests" / "cases" / "hosts"
PLUGINS = Path(__file__).with_name("plugins")
NOW = "2026-01-15T09:30:00Z"

# kind: the saved root, the path of a read, its cost, and the kind's share of a mixed fleet
KINDS = {
    "fast": ("harmless-lookalikes", "vdso", 22, 40),
    "kvm": ("kvm-clock-ordinary", "vdso", 29, 30),
    "arm": ("arm64-graviton", "vdso", 36, 14),
    "xen": ("ec2-xen-hvm", "syscall", 596, 9),
    "hpet": ("watchdog-fell-back-to-hpet", "syscall", 1400, 1),
    "forced": ("vmware-forced-acpi-pm", "syscall", 4200, 2),
    "slow_kvm": ("kvm-clock-without-stable-bit", "syscall", 310, 0),
    "no_vdso": ("vdso-switched-off", "syscall", 210, 0),
    "by_hand": ("ec2-xen-switched-by-hand", "vdso", 27, 0),
    "wrong": ("harmless-lookalikes", "vdso", 22, 0),
    "unproven": ("kvm-clock-ordinary", None, None, 0),
}
USUAL_CORES = {"web": 0.1, "db": 0.06, "kafka": 0.3, "cache": 0.03}  # of a slow host in each group of a mixed fleet
ZONES = ("eu-west-1a", "eu-west-1b", "eu-west-1c", "us-east-1a", "us-east-1b")
SYSCALL_NS = 625
UNREACHABLE = {"unreachable": True, "msg": "ssh: connect to host 127.0.0.1 port 1: Connection refused"}
NO_PYTHON = {"failed": True, "rc": 127, "module_stderr": "/bin/sh: 1: /usr/bin/python3: not found\n", "msg": "Failed."}
HOSTILE = "=1+1</script><img src=x onerror=alert(1)>{{ 6 * 7 }}\x1b[2J\u202e"


@functools.cache
def _observation(case):
    with tempfile.TemporaryDirectory() as root:
        write_files(Path(root), load_case(CASES / f"{case}.yml")["files"])
        return observe_saved(root, None)


def facts(kind, read_ns=None, ahead_s=0.0001, daemon="chronyd", wrong_rate=False, guard=None, watchdog=True):
    case, path, usual_ns, __ = KINDS[kind]
    if path is None:
        return published(diagnose(_observation(case)._replace(gathered_at=NOW)))
    symbols = ["__vdso_clock_getres", "__vdso_clock_gettime", "__vdso_getcpu", "__vdso_gettimeofday", "__vdso_time"]
    vdso = Vdso(True, symbols, "seccomp", {call: _path(call, path) for call in CALL_NAMES})
    probe = ClockProbe(**{**dict.fromkeys(ClockProbe._fields), "vdso": vdso, "read_ns": read_ns or usual_ns})
    rate = MeasuredRate(162_000.0, 400.0, "rtc") if kind == "wrong" or wrong_rate else None
    chrony = References(daemon, OffsetReading("chronyc", ahead_s, 0.002), MeasuredRate(12.4, 0.1, "chronyc"))
    checks = ClockChecks(NtpStatus(True, 12.4), 0.02, warp_test("pass"), 0, rate, None, None if rate else chrony)
    seen = _observation(case)._replace(probe=probe, checks=checks, gathered_at=NOW, guard=guard)
    if not watchdog:
        seen = seen._replace(boot_args=parse_boot_args([*seen.boot_args.words, "tsc=nowatchdog"]))
    return published(diagnose(seen))


def _path(call, precise_path):
    if "CPUTIME" in call or "ALARM" in call:
        return "syscall"
    return "vdso" if "COARSE" in call or call in ("time", "getcpu") else precise_path


def registered(kind, read_ns=None, **variables):
    """A host's variables after the audit's facts task."""
    result = {"changed": False, "failed": False, "ansible_facts": {"ansible_clocksource": facts(kind, read_ns)}}
    return {"__clocksource_facts": result, **variables}


def audited(kind, **traits):
    """As `registered`, with the further `traits` that `facts` takes."""
    return {"__clocksource_facts": {"ansible_facts": {"ansible_clocksource": facts(kind, **traits)}}}


def unchecked(**parts):
    """A fast host whose time has no verdict, with those of its parts that have one."""
    variables = registered("fast")
    variables["__clocksource_facts"]["ansible_facts"]["ansible_clocksource"]["correctness"] = {
        "verdict": "unknown",
        **parts,
    }
    return variables


def benchmark(kind, read_ns, chance):
    benchmarks = {}
    for call in CALL_NAMES:
        path = _path(call, KINDS[kind][1])
        usual = 5 if _path(call, "syscall") == "vdso" else read_ns if path == KINDS[kind][1] else read_ns + 180
        cost = round(usual * chance.uniform(0.98, 1.02), 1)
        syscall_ns = round(cost + 180, 1) if path == "vdso" else cost
        benchmarks[call] = {
            "path": path,
            "median_ns": cost,
            "min_ns": round(cost * 0.96, 1),
            "max_ns": round(cost * 1.3, 1),
            "syscall_ns": syscall_ns,
            "speedup": round(syscall_ns / cost, 2),
            "resolution_ns": 1,
            "step_ns": int(cost),
        }
    return {"changed": False, "benchmarks": benchmarks, "loop_ns": 0.4, "method": "seccomp", "binding": "ctypes"}


def callers(cpu_cores, name="java", shares=None):
    """What clock_callers_info returns. `shares` splits the cores among the Identity of each process."""
    shares = shares or {Identity(name, "kafka.service"): 1}
    calls = {
        (pid, False): round(cpu_cores * share * 1e9 / SYSCALL_NS) for pid, share in enumerate(shares.values(), 812)
    }
    tally = CallCounts(1.0, calls, {False: sum(calls.values()), True: 0}, 0, 1)
    return plain(summarize(tally, dict(enumerate(shares, 812)).get, SYSCALL_NS, 10))


def _processes(role, chance):
    container = f"cri-containerd-{chance.getrandbits(256):064x}.scope"
    pod = f"shop/checkout-7d9f8b6c5-{''.join(chance.choices('bcdfghjklm', k=5))}"
    main = {
        "web": Identity("node", container, pod),
        "db": Identity("postgres", "postgresql.service"),
        "kafka": Identity("java", "kafka.service"),
        "cache": Identity("redis-server", "redis.service"),
    }
    return {main[role]: 0.96, Identity("node_exporter", "node_exporter.service"): 0.04}


def mixed_hosts(size, seed=None):
    """Each host's name and variables, the same on every call."""
    names, chance = random.Random(size), random.Random(size if seed is None else seed)
    for number in range(1, size + 1):
        role = names.choice(list(USUAL_CORES))
        name, placed = f"{role}-{number:04}", {"group_names": [role], "zone": names.choice(ZONES)}
        if number % 200 == 0:
            yield name, {"__clocksource_facts": UNREACHABLE, **placed}
            continue
        [kind] = chance.choices(list(KINDS), [share for *__, share in KINDS.values()])
        read_ns = round(KINDS[kind][2] * chance.lognormvariate(0, 0.14), 1)
        variables = registered(kind, read_ns, __clocksource_benchmark=benchmark(kind, read_ns, chance), **placed)
        if KINDS[kind][1] == "syscall":
            spent = chance.expovariate(1 / USUAL_CORES[role])
            variables["__clocksource_callers"] = callers(spent, shares=_processes(role, chance))
        yield name, variables


def mixed_fleet(size):
    return dict(mixed_hosts(size))


def result(outcome="changed", **changes):
    """A `clocksource_result` of a move from xen to tsc."""
    return {
        "outcome": outcome,
        "code": "switched",
        "reason": "The TSC passed its test across CPUs.",
        "reboot_required": False,
        "warp_test": {"verdict": "pass", "warps": 0, "handoffs": 1204331, "cpus_tested": [0, 1], "cpus_untested": []},
        "before": {"current": "xen", "verdict": "slow", "read_ns": 596.0},
        "after": {"current": "tsc", "verdict": "fast", "read_ns": 27.0},
        "check_mode": False,
        "target": "tsc",
        "actions": ["Switch to tsc now.", "Add clocksource=tsc to the boot arguments."],
        "reboots": False,
        "tsc_reliable": {"written": False, "reason": "The watchdog stays on."},
        "diff": [{"path": "/etc/default/grub", "before": ONE_HIDDEN, "after": f"clocksource=tsc\n{ONE_HIDDEN}"}],
        "undo": "Run timekeeping.linux.revert.",
        "warnings": [],
        **changes,
    }


def host_of(name, variables, group_by=()):
    host = replace(collect_host(name, variables), audited_at=NOW, groups=variables.get("group_names", []))
    read_variables(host, group_by, variables, str)
    return host


def report_of(fleet, dest="clock-report", group_by=(), **options):
    """The report of a fleet, without running Ansible."""
    hosts = [host_of(name, variables, group_by) for name, variables in fleet.items()]
    return Report(hosts, NOW, Invocation(str(dest), ["hosts.ini"]), **options)


def publish(report, dest, inventory=()):
    """Writes it as the action does. Returns the paths."""
    files.prepare(str(dest))
    return History(replace(report.invocation, dest=str(dest))).publish(report, inventory)


def replay(ansible, fleet):
    """Make the next playbooks find these variables as if tasks had registered them. Returns an inventory."""
    ansible.environment.update(
        ANSIBLE_CALLBACK_PLUGINS=str(PLUGINS / "callback"),
        ANSIBLE_ACTION_PLUGINS=str(PLUGINS / "action"),
        RECORDED_FLEET=str(ansible.directory / "recorded.jsonl"),
    )
    (ansible.directory / "recorded.jsonl").write_text("".join(f"{json.dumps(host)}\n" for host in fleet.items()))
    return ansible.inventory({name: {} for name in fleet})


def simulated_host(directory, name, **results):
    """A host whose Python is a script that runs nothing, and answers each module with the result given for it."""
    script = ["#!/bin/sh", 'case $(cat "$@") in']
    for module, answer in results.items():
        script.append(f"*plugins.modules.{module}*) printf %s {shlex.quote(json.dumps(answer))} ;;")
    script += ["*) echo unexpected module >&2; exit 1 ;;", "esac"]
    path = directory / f"{name}-python"
    path.write_text("\n".join(script))
    path.chmod(0o755)
    return {"ansible_connection": "local", "ansible_python_interpreter": str(path)}
