"""In real guests, nothing keeps a host on a skewed TSC, and its next boot does not return there."""

import re

import pytest

from tests.lab.image import UNPRIVILEGED_USER
from tests.lab.playbooks import Operator
from tests.lab.waiting import wait_until
from tests.support.simulator.life import BOOT_SERVICE
from tests.support.tool import tool_bytes

pytestmark = pytest.mark.system

SKEW_CYCLES = 5_000_000
RECORD = "/var/lib/timekeeping/record.json"
OUR_FILES = "find /etc /usr/local /var/lib -path '*timekeeping*' ! -type d"
GUARD = {"guard": True, "guard_metrics": "/var/tmp/timekeeping.prom"}
PERSIST = {"name": "tsc", "persist": True, "tsc_reliable": True, **GUARD}
LOCKABLE = "/ /run /run/timekeeping /var/lib/timekeeping /run/timekeeping/* /var/lib/timekeeping/*"
HOLD_LOCKS = f"for f in {LOCKABLE}; do systemd-run -q --uid {UNPRIVILEGED_USER} flock $f sleep 1d; done"
# As root, so that the reserved blocks go too.
FILL_DISK = "fallocate -l 100G /full; for n in 1M 1k; do dd if=/dev/zero of=/full$n bs=$n; sync; done; true"
STARVE = "for cpu in 0 0 0 1 1 1; do systemd-run -q taskset -c $cpu sh -c 'while :; do :; done'; done"
MAKE_READ_ONLY = "sync; echo u >/proc/sysrq-trigger; sleep 3"
# What sets the obstacles up, and what takes them away.
OBSTACLES = {
    "held locks and a full disk": (f"{HOLD_LOCKS} && {FILL_DISK}", "rm /full*"),
    "starved CPUs and a read-only disk": (
        f"{MAKE_READ_ONLY}; {STARVE}",
        "systemctl stop 'run-*'; mount -o remount,rw /",
    ),
}


def skew_and_wait_for_fallback(guest):
    guest.skew(1, SKEW_CYCLES)
    try:
        wait_until(lambda: guest.clocksource != "tsc", "the fallback", 300, 2)
    finally:
        print(guest.ssh("journalctl --boot --identifier=timekeeping-guard"))


def require_next_boot_off_tsc(guest):
    """By the kernel's own log, although the command line asks for tsc."""
    wait_until(lambda: '"source": "hpet"' in guest.ssh(f"cat {RECORD}", check=False), "the record", 300, 2)
    guest.reboot()
    assert ("clocksource=tsc" in guest.ssh("cat /proc/cmdline"), guest.clocksource) == (True, "hpet")
    unit, target = (
        int(guest.ssh(f"systemctl show --value -p ActiveEnterTimestampMonotonic {name}"))
        for name in ("timekeeping-clocksource.service", "sysinit.target")
    )
    assert 0 < unit < target
    assert "switched from tsc to hpet" in guest.ssh("journalctl --boot --identifier=timekeeping-clocksource")


@pytest.mark.slow
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_the_guard_falls_back_in_spite_of(lab, ansible, obstacle):
    guest = lab.start("web1", "no-watchdog")
    operator, (set_up, take_away) = Operator(ansible, guest), OBSTACLES[obstacle]
    assert operator.outcome("remediate", "--become", **PERSIST) == "0 changed persisted"
    guest.ssh(set_up)
    skew_and_wait_for_fallback(guest)
    assert '"fallback": null' in guest.ssh(f"cat {RECORD}"), "the obstacle must be real"
    guest.ssh(take_away)
    require_next_boot_off_tsc(guest)
    assert (operator.outcome("revert", "--become"), guest.clocksource) == ("0 changed reverted", "hpet")
    assert "clocksource=" not in guest.ssh("cat /boot/grub/grub.cfg")


@pytest.mark.slow
def test_the_guard_falls_back_after_the_controller_is_killed_on_a_host_with_isolated_cpus(lab, ansible):
    guest = lab.start("web1", "isolated")
    assert guest.ssh("cat /sys/devices/system/cpu/isolated") == "2"
    Operator(ansible, guest).kill_when(
        lambda: guest.ssh("! pgrep sudo >/dev/null && grep clocksource=tsc /boot/grub/grub.cfg", check=False),
        soak=600,
        warp_test={"duration": 60, "include_isolated": True},
        **PERSIST,
    )
    skew_and_wait_for_fallback(guest)
    assert '"pending": {' in guest.ssh(f"cat {RECORD}")
    require_next_boot_off_tsc(guest)


@pytest.mark.alone
def test_the_piped_tool_fixes_falls_back_and_undoes(lab):
    guest = lab.start("web1", "no-watchdog", clocksource="hpet")

    def tool(arguments):
        print(output := guest.ssh(f"python3 - {arguments}; echo $?", stdin=tool_bytes()))
        return re.match(r"\w+ \((\w+)\)", output)[1], int(output.split()[-1]), guest.clocksource

    assert tool("fix --accept-inconclusive") == ("switched", 0, "tsc")
    assert guest.ssh("systemctl is-active timekeeping-guard && systemctl stop timekeeping-guard") == "active"
    assert guest.ssh("cat /usr/local/bin/timekeeping") == tool_bytes().decode().strip()
    guest.skew(1, SKEW_CYCLES)
    assert tool("fix") == ("fell_back", 0, "hpet")
    assert tool("undo") == ("reverted", 0, "hpet")
    assert {name for name in guest.ssh(OUR_FILES).split() if not BOOT_SERVICE.search(name)} == {RECORD}


@pytest.mark.slow
def test_a_host_stays_off_tsc_from_its_fallback_until_that_is_cleared(lab, ansible):
    guest = lab.start("web1", "no-watchdog", clocksource="hpet")
    guest.put("/etc/default/node_exporter", b"ARGS=--collector.textfile.directory=/var/tmp\n")
    operator = Operator(ansible, guest)
    assert (operator.outcome("remediate", "--become"), guest.clocksource) == ("0 changed switched", "tsc")
    assert operator.run("audit", audit_benchmark=False)[1]["facts"]["tsc"]["watched_by"] == "guard"
    skew_and_wait_for_fallback(guest)
    wait_until(lambda: '"source": "hpet"' in guest.ssh(f"cat {RECORD}", check=False), "the record", 300, 2)

    guest.reboot()  # which also ends the skew, as a fault may come and go
    assert guest.clocksource == "hpet"
    wait_until(lambda: guest.ssh("systemctl is-active timekeeping-guard", check=False) == "active", "the guard", 300, 2)
    nightly = operator.outcome("remediate", "--become", name="tsc", persist=True, tsc_reliable=True)
    assert (nightly, guest.clocksource) == ("0 unchanged tsc_fallback", "hpet")
    code, host = operator.run("revert", "--become")
    assert (code, host["result"]["code"], host["result"]["reboot_required"]) == (0, "reverted", False)
    assert (guest.clocksource, guest.ssh("ls /var/tmp/*.prom", check=False)) == ("hpet", "")

    guest.reboot()
    assert guest.clocksource == "hpet"
    cleared = operator.outcome("remediate", "--become", clear_fallback=True)
    assert (cleared, guest.clocksource) == ("0 changed switched", "tsc")
    assert (guest.ssh("systemctl is-active timekeeping-guard"), guest.ssh("ls /var/lib/timekeeping")) == ("active", "")
    assert operator.outcome("revert", "--become") == "0 changed reverted"
    assert guest.ssh(OUR_FILES) == ""
