"""The role through ansible-playbook, on simulated hosts. One run covers many hosts, since a run costs seconds."""

import sys

import pytest

from tests.lab.guest import free_port
from tests.support.simulator.fleet import Fleet, outcomes


@pytest.fixture
def fleet(each_ansible):
    return Fleet(each_ansible)


def test_switch_refuse_and_roll_back(fleet):
    hosts = {
        "slow": fleet.add("slow", current="hpet"),
        "fast": fleet.add("fast"),
        "warped": fleet.add("warped", current="hpet", tsc_test="fail"),
        "unproven": fleet.add("unproven", current="hpet", tsc_test="inconclusive"),
        "not_held": fleet.add("not_held", current="acpi_pm", demote_on="switch"),
        "backwards": fleet.add("backwards", current="hpet", clock_test="fail"),
        "emulated": fleet.add("emulated", current="hpet", read_ns={"tsc": 5000.0}),
    }
    before = {name: host.current() for name, host in hosts.items()}
    run, results = fleet.role(runtime="true")
    assert outcomes(results) == {
        "slow": "changed switched",
        "fast": "unchanged already_fast",
        "warped": "refused tsc_out_of_sync",
        "unproven": "refused tsc_unproven",
        "not_held": "rolled_back not_held",
        "backwards": "rolled_back time_ran_backwards",
        "emulated": "rolled_back dearer",
    }, run.output
    assert run.code != 0
    assert {name: host.current() for name, host in hosts.items()} == {**before, "slow": "tsc"}
    assert [name for name, host in hosts.items() if host.root.exists("run/timekeeping/record.json")] == ["slow"]
    assert (results["slow"]["before"], results["slow"]["after"]) == (
        {"current": "hpet", "verdict": "slow", "read_ns": 600.0},
        {"current": "tsc", "verdict": "fast", "read_ns": 25.0},
    )
    assert "switch" not in hosts["warped"].state["events"]


def test_persist_then_reboot_then_undo(fleet):
    hosts = {
        "xen": fleet.add("xen", {"clocksource_name": "tsc"}, args="clocksource=hpet tsc=nowatchdog"),
        "by_hand": fleet.add("by_hand", current="hpet"),
        "withheld": fleet.add("withheld", {"clocksource_name": "tsc"}, args="tsc=unstable"),
        "service": fleet.add("service", {"clocksource_persist_method": "service"}, current="hpet"),
    }
    original = {name: host.files() for name, host in hosts.items()}
    lines = {name: host.boot_line for name, host in hosts.items()}
    change = {"runtime": "true", "persist": "true"}

    run, results = fleet.role(**change)
    assert set(outcomes(results).values()) == {"changed persisted"}, run.output
    assert hosts["xen"].boot_line.split()[2:] == ["clocksource=tsc", "tsc=nowatchdog", "tsc=reliable"]
    assert hosts["withheld"].boot_line == "root=/dev/vda1 ro"

    run, results = fleet.role(**change)
    assert run.output.count("changed=0") == len(hosts), run.output
    assert [name for name, result in results.items() if not result["reboot_required"]] == ["service"]

    run, results = fleet.role(**change, reboot="true")
    assert run.code == 0, run.output
    assert {name: host.state["boots"] for name, host in hosts.items()} == {**dict.fromkeys(hosts, 2), "service": 1}
    assert not any(result["reboot_required"] for result in results.values())

    run, results = fleet.role(**change, reboot="true")
    assert run.output.count("changed=0") == len(hosts), run.output

    run, results = fleet.role(state="absent")
    assert set(outcomes(results).values()) == {"changed reverted"}, run.output
    assert {name: host.current() for name, host in hosts.items()} == dict.fromkeys(hosts, "hpet")
    assert {name: host.boot_line for name, host in hosts.items()} == lines

    run, results = fleet.role(state="absent", reboot="true")
    assert run.code == 0, run.output
    assert {name: host.state["boots"] for name, host in hosts.items()} == {**dict.fromkeys(hosts, 3), "service": 1}
    hosts["service"].boot()
    assert {name: host.files().keys() for name, host in hosts.items()} == {n: f.keys() for n, f in original.items()}


def test_a_host_that_is_worse_after_its_reboot_gets_its_edit_back(fleet):
    named = {"clocksource_name": "tsc"}
    hosts = {
        "backwards": fleet.add("backwards", named, args="clocksource=hpet", clock_test="fail"),
        "netboot": fleet.add("netboot", named, args="clocksource=hpet", ignores_boot_files=True),
    }
    run, results = fleet.role(persist="true", reboot="true")
    assert outcomes(results) == {
        "backwards": "rolled_back time_ran_backwards",
        "netboot": "rolled_back boot_args_not_applied",
    }, run.output
    for host in hosts.values():
        assert (host.current(), host.boot_line) == ("hpet", "root=/dev/vda1 ro clocksource=hpet")
        assert host.root.names("var/lib/timekeeping") == []


@pytest.mark.parametrize("how", [{"options": ["--check"]}, {"play": {"check_mode": True}}], ids=["flag", "keyword"])
def test_check_mode_tests_and_predicts_and_touches_nothing(fleet, how):
    host = fleet.add("slow", current="hpet")
    hesitant = fleet.add("hesitant", {"clocksource_accept_inconclusive": True}, current="hpet", tsc_test="inconclusive")
    before = host.files()
    change = {"runtime": "true", "persist": "true", "reboot": "true"}
    run, results = fleet.role(*how.get("options", []), "--diff", play=how.get("play"), **change)
    assert (run.code, set(outcomes(results).values())) == (0, {"changed persisted"}), run.output
    assert (results["slow"]["check_mode"], results["slow"]["warp_test"]["verdict"]) == (True, "pass")
    assert "+clocksource=tsc tsc=reliable\n # 2 other arguments hidden" in run.output
    assert "tsc=reliable" not in str(results["hesitant"]["diff"])
    assert (host.files(), host.state["boots"], hesitant.current()) == (before, 1, "hpet")


def test_the_string_false_means_false(fleet):
    host = fleet.add("slow", current="hpet")
    run, results = fleet.role(runtime="false", persist="no")
    assert (run.code, outcomes(results)) == (0, {"slow": "unchanged only_looked"}), run.output
    assert host.state["calls"] == ["clocksource_engine"]


def test_contradictory_variables_fail_before_the_host_is_asked_anything(fleet):
    host = fleet.add("slow", current="hpet")
    run, __ = fleet.role(runtime="true", name="hpet", tsc_reliable="true")
    assert run.code != 0
    assert "clocksource_tsc_reliable is about tsc" in run.output
    assert "Traceback" not in run.output
    assert host.state["calls"] == []


def test_the_role_looks_at_real_hosts(each_ansible):
    """With Ansible's own connections. It changes nothing."""
    hosts = {
        "here": {"ansible_connection": "local", "ansible_python_interpreter": sys.executable},
        "bare": {"ansible_connection": "local", "ansible_python_interpreter": "/nowhere/python3"},
        "switch": {"ansible_connection": "local", "ansible_network_os": "ios"},
        "down": {"ansible_host": "127.0.0.1", "ansible_port": free_port()},
    }
    role = {"block": [{"ansible.builtin.import_role": {"name": "timekeeping.linux.clocksource"}}]}
    show = {"ansible.builtin.debug": {"msg": "{{ inventory_hostname }}={{ clocksource_result.code }}"}}
    facts = {
        "ansible.builtin.assert": {"that": "ansible_facts.clocksource.verdict == clocksource_result.before.verdict"}
    }
    tasks = [role | {"always": [show]}, facts | {"when": "inventory_hostname == 'here'"}]
    plays = [{"hosts": "all", "gather_facts": False, "ignore_unreachable": True, "tasks": tasks}]
    run = each_ansible.playbook(plays, "-i", each_ansible.inventory(hosts))
    for expected in ("here=only_looked", "bare=no_python", "switch=not_linux", "down=unreachable", "All assertions"):
        assert expected in run.output, run.output
    assert "fatal: [down]: UNREACHABLE!" in run.output
