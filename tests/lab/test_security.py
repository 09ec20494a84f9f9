"""docs/security.md against `strace -f` of every module, the tool and the guard, in a guest."""

import fnmatch
import os
import re
from collections import defaultdict

import pytest

from tests.lab.footprint import PYTHON, Footprint, Tracer
from tests.lab.image import UNPRIVILEGED_USER
from tests.lab.playbooks import Operator
from tests.support.security_page import COLUMNS, GUARD, PAGE, TOOL, entries

pytestmark = pytest.mark.slow

SKEW_CYCLES = 5_000_000
UNIT = "/etc/systemd/system/timekeeping-guard.service"
# What the page's placeholders stand for in these runs.
PLACES = {
    "<dest>": "/usr/local/bin/timekeeping",
    "<metrics>": "/var/tmp/textfile/timekeeping.prom",
    "<input>": "/var/tmp/saved.tar",
    "<command>": "true",
    "$TMPDIR": "/tmp",
}
CALLER = "import time\nwhile True: time.process_time(), time.sleep(0.2)"  # a process for the callers to look up
ABSENT = {"state": "absent"}
# In order, since later runs read and remove what earlier ones wrote. A module's first run is also tried without root.
RUNS = [
    ("time_warp_test", {}),
    ("vdso_benchmark", {}),
    ("clock_callers_info", {"duration": 1}),
    ("clocksource_info", {"root": PLACES["<input>"]}),
    ("clocksource_tool", {}),
    ("clocksource_tool", ABSENT),
    ("clocksource_service", {"name": "tsc"}),
    ("kernel_args", {"add": ["clocksource=tsc"]}),
    ("clocksource_switch", {"name": "hpet"}),
    ("clocksource_switch", {"name": "missing"}),
    ("clocksource_compare", {"argv": ["/bin/true"], "pairs": 6, "accept_inconclusive": True}),
    ("clocksource_guard", {"metrics": PLACES["<metrics>"], "interval": 86400}),
    ("clocksource_facts", {"checks": True, "rate": True, "benchmark": True}),
    ("clocksource_service", ABSENT),
    ("clocksource_guard", ABSENT),
    ("clocksource_switch", {"revert": True}),
    ("kernel_args", {"revert": True}),
]
COMMANDS = ["check --rate --benchmark", "bench", "warp", "callers --duration 1", f"explain - <{PLACES['<input>']}"]


def matches(claim, item):
    """A pattern that ends in a slash covers that directory and all that is below it."""
    pattern = re.sub(r"<\w+>|\$TMPDIR", lambda place: PLACES.get(place[0], place[0]), claim.pattern)
    return fnmatch.fnmatchcase(item, pattern.rstrip("/")) or fnmatch.fnmatchcase(item, re.sub("/$", "/*", pattern))


def is_directory_of(claims, path):
    """To write a file, we make, list and sync the directories above it."""
    patterns = (PLACES.get(claim.pattern, claim.pattern).replace("$TMPDIR", "/tmp") for claim in claims)
    return any(pattern.startswith(os.path.join(path, "")) for pattern in patterns)


def undocumented(entry, footprint):
    claims, seen = entry.claims, footprint.seen
    for column in COLUMNS:
        allowed = claims[column] + (claims["writes"] if column == "reads" else [])
        for item in seen[column] | (seen["lists"] if column == "reads" else set()):
            path = re.sub(r"/\.timekeeping-[^/]*$", "", item)  # a temporary file counts as its directory
            if not any(matches(claim, item) for claim in allowed) and not is_directory_of(claims["writes"], path):
                yield f"{column} {item}"
    yield from (f"opens a socket of {family}" for family in seen["sockets"] - {"AF_UNIX"})
    if seen["loads"] and not any(claim.pattern == "memfd_create" for claim in claims["calls"]):
        yield "loads native code"


def was_seen(claim, column, footprints):
    """A file that the guest lacks is only looked for."""
    kinds = ("reads", "lists", "looks") if column == "reads" else (column,)
    return any(matches(claim, item) for footprint in footprints for kind in kinds for item in footprint.seen[kind])


def unseen(name, page, footprints):
    """Whoever names a group must use some of it, and each member must be used by one of those who name it."""
    for column, claims in page[name].claims.items():
        for claim in (claim for claim in claims if not claim.elsewhere):
            users = [other for other in page if claim in page[other].claims[column]] if claim.group else [name]
            if not was_seen(claim, column, [footprints[user] for user in users]):
                yield f"{column} {claim.pattern}"
        for group in {claim.group for claim in claims} - {None}:
            if not any(was_seen(claim, column, [footprints[name]]) for claim in claims if claim.group == group):
                yield f"{column} {group}"


def differences(text, footprints):
    page = entries(text)
    return sorted(
        [
            f"{name} {what}, and the page omits it"
            for name in page
            for what in undocumented(page[name], footprints[name])
        ]
        + [f"{name} never {what}" for name in page for what in unseen(name, page, footprints)]
    )


def trace_modules(ansible, guest, tracer, footprints):
    """Returns the privilege that each turned out to need."""
    host = guest.variables | {"ansible_python_interpreter": PYTHON}
    unprivileged = host | {"ansible_user": UNPRIVILEGED_USER}
    for user in (host, unprivileged):
        assert ansible.command("ansible", "all", "-i", ansible.inventory({"target": user}), "-m", "ping").code == 0
    ping, privileges = tracer.take(), {}
    for name, options in RUNS:
        if name not in privileges:
            failed = ansible.module(name, options, host=unprivileged)["failed"]
            privileges[name] = "root" if failed else "none"
        result = ansible.module(name, options, host=host)
        assert result["failed"] == (options.get("name") == "missing"), result
        footprints[name].add(traced := tracer.take(), without=ping)
        footprints[name].seen["sockets"] |= traced.seen["sockets"]

    operator = Operator(ansible, guest, ansible_python_interpreter=PYTHON, ansible_user="root")
    everything = {"persist": True, "guard": True, "guard_metrics": PLACES["<metrics>"], "guard_interval": 86400}
    assert operator.outcome("remediate", name="hpet", **everything) == "0 changed persisted"
    assert operator.outcome("revert") == "0 changed reverted"
    footprints["clocksource_engine"].add(tracer.take(), without=ping)

    report = ansible.directory / "report"
    assert not ansible.module("clocksource_report", {"dest": str(report)}, host=host)["failed"]
    assert (tracer.take(), (report / "report.json").exists()) == (None, True)
    return privileges


def guard_command(guest):
    """One round of the installed unit's, since the unit itself forbids tracing."""
    return guest.ssh(f"sed -n 's|^ExecStart=/usr/bin/python3|{PYTHON}|p' {UNIT} | sed 's/ --every=[0-9]*//'")


def trace_tool_and_guard(ansible, guest, tracer, footprints):
    assert ansible.module("clocksource_guard", {"metrics": PLACES["<metrics>"]}, host=guest.variables)["changed"]
    guest.ssh("systemctl stop timekeeping-guard")
    guest.ssh(f"{PYTHON} -I -S -c pass")
    python, tool = tracer.take(), f"{PYTHON} -I -S {PLACES['<dest>']}"
    python.seen["reads"].add(PLACES["<dest>"])
    for command in COMMANDS:
        assert "timekeeping: " not in guest.ssh(f"{tool} {command} 2>&1", check=False)
    guest.ssh(f"runuser -u {UNPRIVILEGED_USER} -- {tool}")
    footprints[TOOL].add(tracer.take(), without=python)

    guest.ssh(guard_command(guest))
    guest.skew(1, SKEW_CYCLES)
    assert "A second measurement did not" not in (logged := guest.ssh(guard_command(guest), check=False))
    assert "Time is wrong on tsc" in logged
    footprints[GUARD].add(tracer.take(), without=python)


def test_the_page_agrees_with_strace(lab, ansible):
    guest = lab.start("web1", "no-watchdog")
    guest.ssh(
        "install -d -o visitor /var/tmp/textfile; mkdir -p /var/tmp/saved/proc; cp /proc/cmdline /var/tmp/saved/proc; "
        f"cp /proc/cpuinfo /var/tmp/saved/proc; tar -C /var/tmp -cf {PLACES['<input>']} saved; "
        f"install -o visitor -m 644 /dev/null {PLACES['<metrics>']}"
    )
    guest.ssh(f"systemd-run /usr/bin/python3 -c '{CALLER}'")
    tracer, footprints, text = Tracer(guest), defaultdict(Footprint), PAGE.read_text()
    privileges = trace_modules(ansible, guest, tracer, footprints)
    trace_tool_and_guard(ansible, guest, tracer, footprints)

    assert not (found := differences(text, footprints)), "\n".join(found)
    assert privileges == {name: entries(text)[name].privilege[:4] for name in privileges}
    # The comparison must notice a false page, in each column and in both directions.
    for true, false in [
        ("/dev/kmsg", "/dev/mem"),
        ("/record.json", "/other"),
        ("`systemctl", "`curl"),
        ("`adjt", "`t"),
    ]:
        found = " ".join(differences(text.replace(true, false), footprints))
        assert ("omits" in found, "never" in found) == (True, True), true


def test_without_native_code_nothing_loads_any_and_nothing_moves_to_tsc(lab, ansible):
    guest = lab.start("web1", "no-watchdog", clocksource="hpet")
    tracer = Tracer(guest)
    operator = Operator(ansible, guest, ansible_python_interpreter=PYTHON, ansible_user="root")
    off = {"native_code": False, "accept_inconclusive": True}

    __, host = operator.run("audit", audit_callers=True, **off)
    assert (host["facts"]["verdict"], host["facts"]["correctness"]["verdict"]) == ("slow", "unknown")
    assert (host["callers"]["cpu_cores"], "clocksource_native_code" in host["callers"]["cost_error"]) == (None, True)
    assert operator.outcome("remediate", **off).endswith("refused tsc_unproven")
    assert operator.outcome("remediate", name="acpi_pm", guard=True, **off) == "0 changed switched"
    guest.ssh(guard_command(guest))
    assert (operator.outcome("revert", **off), guest.clocksource) == ("0 changed reverted", "hpet")
    seen = tracer.take().seen
    assert (seen["loads"], {"memfd_create", "perf_event_open"} & seen["calls"]) == (set(), {"perf_event_open"})

    operator.run("audit")
    assert tracer.take().seen["loads"]
