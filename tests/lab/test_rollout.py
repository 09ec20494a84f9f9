"""The playbooks against a fleet of real guests."""

import json
import re
import shlex

import pytest
from selenium.webdriver.common.by import By

from tests.lab.guest import free_port
from tests.lab.image import UNPRIVILEGED_USER
from tests.support.browser import start_browser

pytestmark = [pytest.mark.system, pytest.mark.alone]


def run(ansible, hosts, playbook, *options, **variables):
    """One fork, since two guests' warp tests would fight over the same two CPUs."""
    settings = {"clocksource_warp_test": {"duration": 30}, **{f"clocksource_{k}": v for k, v in variables.items()}}
    arguments = ["-i", ansible.inventory(hosts), "-f", 1, "-e", json.dumps(settings), *options]
    done = ansible.playbook(f"timekeeping.linux.{playbook}", *arguments)
    print(done.output)
    return done, json.loads((ansible.directory / "clock-report/report.json").read_text())


def outcomes(report):
    return {name: f"{host['result']['outcome']} {host['result']['code']}" for name, host in report["hosts"].items()}


def test_audit_plan_remediate_and_revert(lab, ansible):
    fast = lab.start("fast")
    slow = lab.start("slow", clocksource="hpet")
    warped = lab.start("warped", clocksource="hpet")
    warped.skew(1, 100_000)
    hosts = {**lab.hosts, "down": {"ansible_host": "127.0.0.1", "ansible_port": free_port()}}

    def sources():
        return [guest.clocksource for guest in (fast, slow, warped)]

    done, report = run(ansible, hosts, "audit", audit_callers=True)
    states = {
        name: host["facts"]["verdict"] if host["facts"] else host["status"] for name, host in report["hosts"].items()
    }
    assert (done.code, states) == (0, {"fast": "fast", "slow": "slow", "warped": "slow", "down": "unreachable"})
    assert [name for name in sorted(hosts) if report["hosts"][name]["callers"]] == ["fast", "slow", "warped"]
    assert (ansible.directory / "clock-report/fixable.txt").read_text().split() == ["slow", "warped"]

    expected = {
        "fast": "unchanged already_fast",
        "slow": "changed switched",
        "warped": "refused tsc_out_of_sync",
        "down": "failed unreachable",
    }
    done, report = run(ansible, hosts, "remediate", "--check")
    assert (done.code, report["rollout"]["state"], outcomes(report)) == (0, "planned", expected)
    assert report["hosts"]["slow"]["result"]["warp_test"]["verdict"] == "pass"
    assert sources() == ["tsc", "hpet", "hpet"]

    done, report = run(ansible, hosts, "remediate", soak=2)
    assert (done.code, report["rollout"]["state"], outcomes(report)) == (0, "finished", expected)
    result = report["hosts"]["slow"]["result"]
    assert (result["before"]["verdict"], result["after"]["verdict"]) == ("slow", "fast")
    assert sources() == ["tsc", "tsc", "hpet"]

    done, report = run(ansible, hosts, "revert", soak=2)
    untouched = dict.fromkeys(["fast", "warped"], "unchanged nothing_to_undo")
    assert (done.code, outcomes(report)) == (0, {**expected, **untouched, "slow": "changed reverted"})
    assert sources() == ["tsc", "hpet", "hpet"]


@pytest.mark.slow
def test_an_approved_plan_leaves_alone_the_host_that_has_changed(lab, ansible):
    moved, other = (lab.start(name, clocksource="hpet") for name in ("moved", "other"))
    note = "echo {} $(cat /sys/devices/system/clocksource/clocksource0/current_clocksource) >>/root/hooks.log"
    hooks = {
        name: ansible.write(f"{name}.yml", [{"ansible.builtin.raw": note.format(name)}]).name
        for name in ("before_change", "after_change")
    }
    done, plan = run(ansible, lab.hosts, "remediate", "--check", persist=True, soak=2, **hooks)
    assert (done.code, set(outcomes(plan).values())) == (0, {"changed persisted"})

    moved.switch("acpi_pm")
    for expected in ("changed persisted", "unchanged already_done"):
        done = ansible.command(*shlex.split(plan["rollout"]["command"]), "-f", 1)
        print(done.output)
        report = json.loads((ansible.directory / "clock-report/run/report.json").read_text())
        assert outcomes(report) == {"moved": "refused changed_since_plan", "other": expected}
        assert (done.code, "The plan was not carried out on 1 host: moved." in done.output) == (2, True)
        assert (moved.clocksource, other.clocksource) == ("acpi_pm", "tsc")
    assert other.ssh("cat /root/hooks.log").split() == ["before_change", "hpet", "after_change", "tsc"]
    assert "clocksource=tsc" in other.ssh("cat /boot/grub/grub.cfg")
    assert moved.ssh("ls /root/hooks.log /var/lib/timekeeping /run/timekeeping", check=False) == ""
    assert json.loads((ansible.directory / "clock-report/report.json").read_text()) == plan


def without_login(guest, directory):
    """Returns the guest's inventory variables with no user and no key in them, and the key."""
    config = guest.ssh_config.read_text()
    (directory / "ssh_config").write_text(re.sub(r"(?m)^(User|IdentityFile) .*\n", "", config))
    variables = guest.variables | {"ansible_ssh_args": f"-F {shlex.quote(str(directory / 'ssh_config'))}"}
    return variables, re.search(r'IdentityFile "(.*)"', config)[1]


@pytest.mark.slow
def test_the_commands_of_an_audit_its_plan_and_its_undo_run_as_they_stand(lab, ansible, tmp_path):
    guest = lab.start("web1", profile="no-watchdog", clocksource="hpet")
    guest.put("/etc/sudoers.d/test", f"{UNPRIVILEGED_USER} ALL=(ALL) NOPASSWD: ALL\n".encode(), 0o440)
    variables, key = without_login(guest, tmp_path)
    note = "echo $SUDO_USER $(cat /sys/devices/system/clocksource/clocksource0/current_clocksource) >>/root/hooks.log"
    hook = ansible.write("drain it.yml", [{"ansible.builtin.raw": note}]).name
    given = {"clocksource_before_change": hook, "clocksource_warp_test": {"duration": 30}, "clocksource_soak": 2}
    login = ("-i", ansible.inventory({"web1": variables}), "-u", UNPRIVILEGED_USER, "--private-key", key)
    done = ansible.playbook("timekeeping.linux.audit", *login, "-e", json.dumps(given))

    with start_browser() as browser:

        def paste(done, purpose):
            """Opens the page that a run has named, and runs the command beside `purpose` in a shell."""
            print(done.output)
            assert done.code == 0
            browser.get((tmp_path / re.search(r"Report: (\S+)", done.output)[1]).as_uri())
            browser.find_element(By.XPATH, f"//p[@class='command'][span='{purpose}']/button").click()
            guest.hang_up()  # a connection that is still open would need no key
            return ansible.command("/bin/sh", "-c", browser.execute_script("return getSelection().toString()"))

        planned = paste(done, "Plan the fix")
        assert guest.clocksource == "hpet"
        fixed = paste(planned, "Carry out this plan")
        assert (guest.clocksource, "TSC watched by: guard on 1." in fixed.output) == ("tsc", True), fixed.output
        undone = paste(fixed, "To undo 1 host")
    assert (undone.code, guest.clocksource) == (0, "hpet"), undone.output
    assert guest.ssh("cat /root/hooks.log").splitlines() == [f"{UNPRIVILEGED_USER} hpet", f"{UNPRIVILEGED_USER} tsc"]


@pytest.mark.slow
def test_a_canary_that_never_returns_stops_the_rollout(lab, ansible):
    canary, later = (lab.start(name, clocksource="hpet") for name in ("canary", "later"))
    canary.die_at_reboot()
    boot_id = later.boot_id
    done, report = run(ansible, lab.hosts, "remediate", persist=True, reboot=True, reboot_timeout=30, soak=2)
    assert done.code != 0
    assert outcomes(report) == {"canary": "failed unreachable", "later": "unchanged not_started"}
    assert report["hosts"]["canary"]["status"] == "unreachable"
    assert "did not come back from its reboot" in report["rollout"]["stopped_by"][0]["reason"]
    page = (ansible.directory / "clock-report/report.html").read_text()
    assert "<h1>Rollout stopped: 0 of 2 hosts changed, 1 in an unknown state</h1>" in page
    assert ("Whether the host is up, and on which boot, is unknown." in page, "No reboot now" in page) == (True, False)
    assert "To undo 1 host: " in done.output
    assert (later.clocksource, later.boot_id) == ("hpet", boot_id)
    assert later.ssh("ls /var/lib/timekeeping /run/timekeeping", check=False) == ""


@pytest.mark.slow
def test_a_canary_demoted_during_the_soak_stops_the_rollout(lab, ansible):
    canary, later = (lab.start(name, clocksource="acpi_pm") for name in ("canary", "later"))
    canary.sabotage(after_s=30)
    done, report = run(ansible, lab.hosts, "remediate", soak=40)
    assert done.code != 0
    assert "rolled_back" in done.output.partition("TASK [Wait while the batch soaks]")[2].partition("PLAY [Report]")[0]
    assert outcomes(report) == {"canary": "rolled_back tsc_demoted", "later": "unchanged not_started"}
    assert "Marking clocksource 'tsc' as unstable" in report["rollout"]["stopped_by"][0]["reason"]
    assert (canary.clocksource, later.clocksource) == ("acpi_pm", "acpi_pm")
