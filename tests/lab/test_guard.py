"""The guard under a real systemd, on a real kernel, with no controller near."""

import re
import subprocess
import time

import pytest

from tests.lab.playbooks import Operator
from tests.lab.plays import audit
from tests.lab.waiting import wait_until
from tests.support.hosts import write_files

pytestmark = [pytest.mark.system, pytest.mark.alone]

METRICS = "/var/tmp/textfile/timekeeping.prom"
SERVICE = "timekeeping-guard.service"
SKEW_CYCLES = 5_000_000
OUR_FILES = "find /etc /usr/local /run/timekeeping /var/tmp/textfile ! -type d | grep -E 'timekeeping[^/]*$|/guard'"


def guard_log(guest):
    return guest.ssh("journalctl --quiet --boot --output=short-monotonic --identifier=timekeeping-guard")


def wait_for_log(guest, text):
    try:
        wait_until(lambda: text in guard_log(guest), f"the guard to log '{text}'", 180, 3)
    finally:
        print(guard_log(guest))


def wait_for_fallback(guest):
    wait_for_log(guest, "Switched from tsc to hpet")
    assert guest.clocksource == "hpet"
    return guest.clocksource


def reboot_with_a_skew(guest):
    """Of the first CPU, since starting another one resets its offset."""
    guest.ssh("systemctl --no-block reboot", check=False)
    wait_until(lambda: "Restarting system" in guest.machine.console.read_text(errors="replace"), "the reset", 300)
    time.sleep(2)
    guest.skew(0, SKEW_CYCLES)


def install(ansible, guest, **options):
    guest.ssh("install -d -o visitor -m 755 /var/tmp/textfile")
    result = ansible.module("clocksource_guard", {"metrics": METRICS, **options}, host=guest.variables)
    assert (result["failed"], result["changed"]) == (False, True), result


def image_files(ansible, tmp_path, module, **options):
    """What the module puts into an image, as a tar archive."""
    image = write_files(tmp_path / module, {"etc/os-release": "", "usr/lib/systemd/systemd": "", "usr/bin/python3": ""})
    before = set(image.rglob("*"))
    assert ansible.module(module, {"root": str(image), **options})["changed"]
    added = [path.relative_to(image) for path in set(image.rglob("*")) - before if not path.is_dir()]
    return subprocess.check_output(["tar", "--create", "--directory", image, *added])


def test_its_first_round_leaves_a_tsc_whose_rate_is_wrong(lab, ansible):
    guest = lab.start("web1", "wrong-rate")
    install(ansible, guest, interval=10)
    wait_for_fallback(guest)
    assert "clock_rate_wrong" in guest.ssh("cat /var/lib/timekeeping/record.json")
    assert "log_incomplete" not in guest.ssh(f"cat {METRICS}"), "the unit must let it read the kernel's log"


@pytest.mark.slow
def test_a_skew_is_met_by_a_fallback_that_the_audit_reports(lab, ansible):
    guest = lab.start("web1", "no-watchdog")
    install(ansible, guest, interval=10)
    assert 'timekeeping_speed_verdict{verdict="fast"} 1' in guest.ssh(f"cat {METRICS}")
    wait_until(lambda: guest.ssh(f"systemctl is-active {SERVICE}", check=False) == "inactive", "a pause", 120, 1)
    guest.skew(1, SKEW_CYCLES)
    print("Skewed before", guest.ssh("cut -d ' ' -f 1 /proc/uptime"))
    source = wait_for_fallback(guest)
    print(guest.ssh("dmesg | grep 'Switched to clocksource'"))

    facts = audit(ansible, guest)["facts"]
    assert (facts["current"], facts["fallback"]["code"]) == (source, "time_runs_backwards")
    assert (facts["advice"]["code"], facts["guard"]["interval"]) == ("tsc_fallback", 10)
    wait_until(lambda: "timekeeping_guard_fallbacks_total 1" in guest.ssh(f"cat {METRICS}"), "the metric", 120, 2)


@pytest.mark.slow
def test_the_role_installs_it_and_absent_removes_it_whole_after_a_fallback(lab, ansible):
    guest = lab.start("web1", "no-watchdog")
    guest.ssh("mkdir /var/tmp/textfile")
    operator = Operator(ansible, guest)
    settings = {"guard": True, "guard_interval": 10, "guard_metrics": METRICS}
    assert operator.outcome("remediate", "--become", **settings) == "0 changed guarded"
    assert operator.outcome("remediate", "--become") == "0 unchanged already_fast"
    assert guest.ssh("systemctl is-active timekeeping-guard.timer") == "active"
    guest.skew(1, SKEW_CYCLES)
    source = wait_for_fallback(guest)
    assert (operator.outcome("revert", "--become"), guest.clocksource) == ("0 changed reverted", source)
    assert guest.ssh(OUR_FILES, check=False) == ""
    assert guest.ssh("systemctl list-units --all --no-legend 'timekeeping*'") == ""


@pytest.mark.slow
def test_a_healthy_guest_stays_on_tsc_through_200_rounds(lab, ansible):
    guest = lab.start("web1", "no-watchdog")
    install(ansible, guest, interval=86400)
    rounds = (
        f"for _ in $(seq 100); do systemctl start {SERVICE} && grep '^timekeeping_time_verdict.* 1$' {METRICS}; done"
    )
    for load in ("", "for cpu in 0 1; do systemd-run --quiet taskset -c $cpu sh -c 'while :; do :; done'; done;"):
        verdicts = re.findall(r'verdict="(\w+)"', guest.ssh(load + rounds, timeout=3600))
        print("loaded" if load else "idle", {name: verdicts.count(name) for name in set(verdicts)})
        assert (len(verdicts), "wrong" in verdicts, "ok" in verdicts, guest.clocksource) == (100, False, True, "tsc")
    assert guest.ssh("ls /var/lib/timekeeping") == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("profile", "skewed", "told", "source"),
    [
        ("no-watchdog", False, "Reads on tsc are fast", "tsc"),
        ("no-watchdog", True, "Reads on hpet are slow", "hpet"),
        ("xen-pvh", False, "Switched from xen to tsc", "tsc"),
    ],
    ids=["healthy", "skewed", "xen"],
)
def test_one_image_ends_on_the_right_source_wherever_it_boots(lab, ansible, tmp_path, profile, skewed, told, source):
    guest = lab.start("web1", profile)
    guest.ssh("tar --extract --directory /", stdin=image_files(ansible, tmp_path, "clocksource_guard", switch=True))
    if skewed:
        reboot_with_a_skew(guest)
    else:
        guest.reboot()
    wait_for_log(guest, told)
    guest.ssh(f"systemctl start {SERVICE}")  # the round has ended, with any switch
    assert (guest.clocksource, "TSC warp" in guest.ssh("dmesg")) == (source, skewed)


@pytest.mark.slow
def test_both_units_survive_presets_that_disable_everything(lab, ansible, tmp_path):
    guest = lab.start("web1", "no-watchdog")
    for module, options in (("clocksource_guard", {}), ("clocksource_service", {"name": "acpi_pm"})):
        guest.ssh("tar --extract --directory /", stdin=image_files(ansible, tmp_path, module, **options))
    guest.put("/etc/systemd/system-preset/50-lab.preset", b"enable lab-start.service\nenable ssh.service\n")
    guest.put("/etc/systemd/system-preset/60-nothing.preset", b"disable *\n")
    guest.put(
        "/etc/systemd/system/bystander.service", b"[Service]\nExecStart=true\n[Install]\nWantedBy=sysinit.target\n"
    )
    # Debian's systemd only enables on a first boot. Others also disable, as preset-all does.
    guest.ssh("systemctl enable bystander && systemctl preset-all")
    guest.reboot()
    assert guest.ssh("systemctl is-enabled bystander", check=False) == "disabled"
    wait_for_log(guest, "Reads on acpi_pm are slow")
