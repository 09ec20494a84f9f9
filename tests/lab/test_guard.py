"""The guard under a real systemd, on a real kernel, with no controller near."""

import json
import re
import subprocess
import time

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._guard.order import CPUS_PER_ROUND

from tests.lab.daemons import start_chrony
from tests.lab.guest import Guest
from tests.lab.playbooks import Operator
from tests.lab.plays import audit
from tests.lab.waiting import wait_until
from tests.support.hosts import write_files
from tests.support.simulator.releases import FIXTURES

pytestmark = pytest.mark.system

METRICS = "/var/tmp/textfile/timekeeping.prom"
SERVICE = "timekeeping-guard.service"
RECORD = "/var/lib/timekeeping/record.json"
SKEW_CYCLES = 5_000_000
OUR_FILES = "find /etc /usr/local /run /var/tmp ! -type d | grep -E 'timekeeping(.prom)?$|guard'"
LOAD = "for cpu in 0 1; do systemd-run --quiet taskset -c $cpu sh -c 'while :; do :; done'; done"


def guard_log(guest):
    return guest.ssh("journalctl --quiet --boot --output=short-monotonic --identifier=timekeeping-guard")


def wait_for_log(guest, text):
    """Returns the guest's uptime at that line."""
    try:
        wait_until(lambda: text in guard_log(guest), f"the guard to log '{text}'", 180, 3)
    finally:
        print(log := guard_log(guest))
    return float(re.search(rf"\[ *([\d.]+)\].*{re.escape(text)}", log)[1])


def metric(guest, series):
    return float(guest.ssh(f"grep -F 'timekeeping_{series} ' {METRICS} | tail -1").split()[-1])


def wait_for_rounds(guest, count):
    wanted = metric(guest, "guard_rounds_total") + count
    wait_until(lambda: metric(guest, "guard_rounds_total") >= wanted, f"{count} rounds", 60 + 10 * count, 3)


def wait_for_fallback(guest):
    wait_for_log(guest, "Switched from tsc to hpet")
    assert guest.clocksource == "hpet"


def skew_and_fall_back(guest):
    """Returns how long the host stayed on the skewed TSC, by the kernel's log."""
    before = guest.uptime
    guest.skew(1, SKEW_CYCLES)
    wait_for_fallback(guest)
    print(
        seconds := float(re.findall(r"\[ *([\d.]+)\].*Switched to clocksource hpet", guest.ssh("dmesg"))[-1]) - before
    )
    return seconds


def reboot_with_a_skew(guest):
    """Of the first CPU, since starting another one resets its offset."""
    guest.ssh("systemctl --no-block reboot", check=False)
    wait_until(lambda: "Restarting system" in guest.machine.console.read_text(errors="replace"), "the reset", 300)
    time.sleep(2)
    guest.skew(0, SKEW_CYCLES)


def install(ansible, guest, **options):
    guest.ssh("install -d -o nobody -m 755 /var/tmp/textfile")
    result = ansible.module("clocksource_guard", {"metrics": METRICS, **options}, host=guest.variables)
    assert (result["failed"], result["changed"]) == (False, True), result


def image_files(ansible, tmp_path, module, **options):
    """What the module puts into an image, as a tar archive."""
    image = write_files(tmp_path / module, {"etc/os-release": "", "usr/lib/systemd/systemd": "", "usr/bin/python3": ""})
    before = set(image.rglob("*"))
    assert ansible.module(module, {"root": str(image), **options})["changed"]
    added = [path.relative_to(image) for path in set(image.rglob("*")) - before if not path.is_dir()]
    return subprocess.check_output(["tar", "--create", "--directory", image, *added])


def findings(guest):
    return [
        finding["code"] for finding in json.loads(guest.ssh("timekeeping --no-checks --json", check=False))["findings"]
    ]


def require_no_new_privileges_off(guest):
    """With that flag, which other settings of a unit can imply, Red Hat's SELinux logs a denial for each chronyc."""
    status = guest.ssh(f"cat /proc/$(systemctl show --value -p MainPID {SERVICE})/status")
    assert (re.search(r"NoNewPrivs:\s*(\d)", status)[1], re.search(r"Seccomp:\s*(\d)", status)[1]) == ("0", "2")


def status_text(guest):
    return guest.ssh(f"systemctl show --value -p StatusText {SERVICE}")


@pytest.mark.alone
def test_its_first_round_leaves_a_tsc_whose_rate_is_wrong(lab, ansible):
    guest = lab.start("web1", "wrong-rate")
    install(ansible, guest)
    wait_for_fallback(guest)
    assert "clock_rate_wrong" in guest.ssh("cat /var/lib/timekeeping/record.json")
    assert "log_incomplete" not in guest.ssh(f"cat {METRICS}"), "the unit must let it read the kernel's log"


@pytest.mark.alone
@pytest.mark.slow
def test_a_default_persist_is_watched_after_its_reboot_and_undone_whole(lab, ansible):
    guest = lab.start("web1", clocksource="hpet")
    operator = Operator(ansible, guest)
    assert operator.outcome("remediate", "--become", persist=True, guard=False) == "0 changed persisted"
    assert "tsc=reliable" not in guest.ssh("cat /boot/grub/grub.cfg")
    assert operator.outcome("revert", "--become") == "0 changed reverted"

    assert operator.outcome("remediate", "--become", persist=True) == "0 changed persisted"
    guest.reboot()
    assert "clocksource=tsc tsc=reliable" in guest.ssh("cat /proc/cmdline")
    started, basic = (
        int(guest.ssh(f"systemctl show --value -p InactiveExitTimestampMonotonic {name}"))
        for name in (SERVICE, "basic.target")
    )
    wait_for_log(guest, "Reads on tsc")
    time.sleep(15)  # past its first rounds, which are not routine
    assert (0 < started < basic, skew_and_fall_back(guest) <= 15) == (True, True)

    facts = audit(ansible, guest)["facts"]
    assert (facts["fallback"]["code"], facts["advice"]["code"]) == ("time_runs_backwards", "tsc_fallback")
    assert (operator.outcome("revert", "--become"), guest.clocksource) == ("0 changed reverted", "hpet")
    assert guest.ssh(OUR_FILES, check=False) == ""
    assert guest.ssh("systemctl list-units --all --no-legend 'timekeeping-guard*'") == ""


@pytest.mark.alone
@pytest.mark.slow
def test_a_pause_and_a_migration_to_another_frequency_are_reported(lab, ansible):
    guest, target = lab.boot_with_scaled_clocks("web1", monotonic=0.98), Guest(lab.directory / "web2")
    install(ansible, guest)
    wait_for_rounds(guest, 3)
    before = guest.uptime
    guest.migrate_to(target)
    print(seconds := wait_for_log(target, "as in a migration") - before)
    assert wait_for_log(target, "Time is wrong on tsc (clock_rate_wrong)") - before <= 30 >= seconds
    assert metric(target, 'guard_interruptions_total{kind="rate_change"}') == 1
    lab.destroy()

    install(ansible, guest := lab.start("web1", "no-watchdog"))
    before = guest.uptime
    guest.pause(20)
    print(seconds := wait_for_log(guest, "was paused for") - before)
    assert wait_for_log(guest, "Time is wrong on tsc (clock_offset_wrong)") - before <= 30 >= seconds
    assert metric(guest, 'guard_interrupted_seconds_total{kind="pause"}') == pytest.approx(20, abs=1)


@pytest.mark.slow
def test_a_healthy_guest_stays_on_tsc_through_500_rounds(lab, ansible):
    guest, target = lab.start("web1", "no-watchdog"), Guest(lab.directory / "web2")
    install(ansible, guest)
    guest.ssh(f"sed -i s/--every=5/--every=0/ /etc/systemd/system/{SERVICE} && systemctl daemon-reload")
    guest.ssh(f"systemctl restart {SERVICE}")
    online = "/sys/devices/system/cpu/cpu1/online"
    for disturb in (
        lambda: guest.pause(3),
        lambda: guest.ssh("date -s '-1 hour'; sleep 5; date -s '2 hours'"),
        lambda: guest.ssh(f"for n in 1 2 3 4 5; do echo 0 >{online}; sleep 2; echo 1 >{online}; sleep 2; done"),
        lambda: guest.ssh(LOAD),
        lambda: guest.pause(20),
    ):
        wait_for_rounds(guest, 60)
        disturb()
    guest.migrate_to(target)
    wait_for_rounds(target, 60)
    target.ssh("systemctl stop 'run-*'")
    wait_for_rounds(target, max(10, 500 - metric(target, "guard_rounds_total")))
    print(log := guard_log(target), metric(target, "guard_rounds_total"))
    assert (target.clocksource, set(re.findall(r"wrong on \w+ \((\w+)", log))) == ("tsc", {"clock_offset_wrong"})
    assert (target.ssh(f"systemctl show --value -p NRestarts {SERVICE}"), target.ssh("ls /var/lib/timekeeping")) == (
        "0",
        "",
    )
    skew_and_fall_back(target)  # so it still tests the CPU that was offline


@pytest.mark.slow
def test_a_dead_guard_is_restarted_or_seen(lab, ansible):
    start_chrony(guest := lab.start("web1", "no-watchdog"), settings="cmdport 0\n")  # as the STIGs have it
    guest.ssh("chown nobody /run/chrony && chmod 700 /run/chrony")
    install(ansible, guest)
    require_no_new_privileges_off(guest)
    assert 'timekeeping_offset_seconds{reference="chronyc"}' in guest.ssh(f"cat {METRICS}")
    assert ansible.module("clocksource_tool", {"state": "absent"}, host=guest.variables)["code"] == "guard_needs_tool"

    def restarted(times):
        state = guest.ssh(f"systemctl show -p NRestarts,ActiveState {SERVICE}").split()
        return sorted(state) == ["ActiveState=active", f"NRestarts={times}"]

    for times, signal in enumerate(("KILL", "STOP"), 1):
        guest.ssh(f"systemctl kill --kill-who=main -s {signal} {SERVICE}")
        wait_until(lambda times=times: restarted(times), "the restart", 240, 5)
    assert "guard_silent" not in findings(guest)

    guest.ssh(f"mv /usr/local/bin/timekeeping /root; systemctl kill {SERVICE}; sleep 16")
    assert "guard_silent" in [finding["code"] for finding in audit(ansible, guest)["facts"]["findings"]]
    guest.ssh("mv /root/timekeeping /usr/local/bin")
    wait_until(lambda: "guard_silent" not in findings(guest), "a round", 120, 5)

    guest.ssh("rm -r /usr/bin/python3.11 /usr/lib/python3.11")  # as an upgrade does
    skew_and_fall_back(guest)
    wait_for_rounds(guest, 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "state", "tool", "start"),
    [
        ("1.1.0", "fixed_and_guarded", "/usr/local/bin/timekeeping", "systemctl enable --now timekeeping-guard.timer"),
        ("2.0.0", "switched_with_a_guard_in_run", "/run/timekeeping/timekeeping", "systemctl daemon-reload"),
    ],
    ids=["timer", "in run"],
)
def test_the_guard_of_an_earlier_release_is_replaced_and_undone_whole(lab, ansible, release, state, tool, start):
    guest = lab.start("web1", "no-watchdog")
    guest.ssh("mkdir -p /run/timekeeping")
    for name, content in json.loads((FIXTURES[release] / f"{state}.json").read_text())["files"].items():
        if name.startswith(("etc/systemd/", "run/systemd/")) and isinstance(content, str):
            guest.put(f"/{name}", content.encode())
    guest.put(tool, subprocess.check_output(["xzcat", FIXTURES[release] / "timekeeping.xz"]), 0o755)
    guest.ssh(f"{start} && systemctl start {SERVICE}")
    assert "guard_silent" not in [finding["code"] for finding in audit(ansible, guest)["facts"]["findings"]]

    operator = Operator(ansible, guest)
    assert operator.outcome("remediate", "--become") == "0 changed guarded"
    running = guest.ssh("systemctl list-units --all --plain --no-legend 'timekeeping-guard*'").split()
    assert (running[:4], "timer" in guest.ssh(OUR_FILES)) == ([SERVICE, "loaded", "active", "running"], False)
    assert guest.ssh(f"ls /run/systemd/system/{SERVICE} /run/timekeeping/timekeeping", check=False) == ""
    assert operator.outcome("remediate", "--become") == "0 unchanged already_fast"
    assert (operator.outcome("revert", "--become"), guest.ssh(OUR_FILES, check=False)) == ("0 changed reverted", "")


@pytest.mark.slow
@pytest.mark.parametrize("version", [247, 257])
def test_it_works_under_systemd(lab, ansible, version):
    guest = lab.start("web1", f"systemd-{version}")
    assert guest.ssh("systemctl --version").split()[1] == str(version)
    install(ansible, guest)
    guest.reboot()
    wait_for_log(guest, "Reads on tsc")
    require_no_new_privileges_off(guest)
    skew_and_fall_back(guest)
    assert guest.ssh(f"systemctl show --value -p NRestarts {SERVICE}") == "0"
    assert ansible.module("clocksource_guard", {"state": "absent"}, host=guest.variables)["changed"]


@pytest.mark.slow
def test_one_image_ends_on_the_right_source_wherever_it_boots(lab, ansible, tmp_path):
    files = image_files(ansible, tmp_path, "clocksource_guard", switch=True)

    def require_boot(guest, told, source):
        try:
            wait_for_log(guest, told)
        finally:  # the guard is silent where the diagnosis advises no switch
            print(guest.ssh("/usr/local/bin/timekeeping check --no-checks", check=False))
        assert (guest.clocksource, "TSC warp" in guest.ssh("dmesg")) == (source, source == "hpet")

    (guest := lab.start("web1", "xen-pvh")).ssh("tar --extract --directory /", stdin=files)
    guest.reboot()
    require_boot(guest, "Switched to tsc", "tsc")
    lab.destroy()

    (guest := lab.start("web1", "no-watchdog")).ssh("tar --extract --directory /", stdin=files)
    reboot_with_a_skew(guest)
    require_boot(guest, "Reads on hpet are slow", "hpet")
    guest.reboot()
    require_boot(guest, "Reads on tsc are fast", "tsc")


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


@pytest.mark.slow
def test_it_says_what_it_cannot_do_and_heals_where_it_can(lab, ansible):
    install(ansible, guest := lab.start("web1", "no-watchdog"))

    def wait_for_status(text):
        wait_until(lambda: text in status_text(guest), f"the status '{text}'", 180, 2)

    def restarts():
        return int(guest.ssh(f"systemctl show --value -p NRestarts {SERVICE}"))

    guest.ssh(f"systemctl set-property --runtime {SERVICE} TasksMax=1 && systemctl restart {SERVICE}")
    wait_for_status("cannot test whether the CPUs agree")
    wait_for_rounds(guest, 2)
    assert ("guard_blind" in findings(guest), guard_log(guest).count("cannot test")) == (True, 1)
    guest.ssh(f"systemctl set-property --runtime {SERVICE} TasksMax=100")
    wait_for_status("Checking the clock.")

    for times, replace in enumerate(
        (
            "cd /var/lib; cp -a timekeeping copy; mv timekeeping old; mv copy timekeeping",
            "cd /var/tmp; rm -r textfile; mkdir textfile",
        ),
        restarts() + 1,
    ):
        guest.ssh(replace)
        wait_until(lambda times=times: restarts() == times, "the guard to start again", 180, 2)
        wait_for_status("Checking the clock.")
    wait_for_rounds(guest, 1)

    guest.ssh(f"echo '{{' >{RECORD}")
    wait_for_status("cannot record a fallback")
    skew_and_fall_back(guest)
    wait_until(lambda: "guard_blind" in findings(guest), "the round of the fallback to end", 120, 1)
    assert guest.ssh(f"cat {RECORD}") == "{"
    fill = "fallocate -l 100G $f; for n in 1M 1k; do dd if=/dev/zero of=$f$n bs=$n; sync; done"
    guest.ssh(f"for f in /run/full /full; do {fill}; done; mv {RECORD} /full.json")
    wait_for_status("No space left")
    guest.ssh("rm /run/full* /full*")
    wait_for_status("Checking the clock.")
    guest.reboot()
    assert guest.clocksource == "hpet"


@pytest.mark.alone
@pytest.mark.slow
def test_neither_a_real_time_task_nor_another_control_group_holds_it_up(lab, ansible):
    install(ansible, guest := lab.start("web1", "no-watchdog"))
    guest.ssh("echo -1 >/proc/sys/kernel/sched_rt_runtime_us")  # or the kernel would leave others a twentieth
    guest.ssh("systemd-run -q --unit hog taskset -c 1 chrt -f 50 sh -c 'while :; do :; done'")
    wait_for_rounds(guest, 1)
    started = guest.uptime
    wait_for_rounds(guest, 6)
    print(seconds := guest.uptime - started, guard_log(guest))
    assert (seconds <= 45, metric(guest, "guard_cpus_uncovered"), guest.clocksource) == (True, 1, "tsc")
    guest.ssh("systemctl stop hog")

    guest.ssh("systemctl set-property --runtime load.slice CPUWeight=400")
    guest.ssh(LOAD.replace("0 1", "0 0 1 1").replace("--quiet", "--quiet --slice load.slice"))
    wait_for_rounds(guest, 3)
    assert skew_and_fall_back(guest) <= 15


@pytest.mark.alone
@pytest.mark.slow
def test_a_skew_on_the_last_of_many_cpus_is_met_within_three_rounds(lab, ansible):
    assert CPUS_PER_ROUND + 1 < 8
    install(ansible, guest := lab.start("web1", "8-cpus"))
    wait_for_rounds(guest, 3)
    rounds = metric(guest, "guard_rounds_total")
    guest.skew(7, SKEW_CYCLES)
    wait_for_fallback(guest)
    wait_until(lambda: metric(guest, "guard_fallbacks_total") == 1, "the round of the fallback", 120, 1)
    print(rounds := metric(guest, "guard_rounds_total") - rounds)
    assert rounds <= 3
