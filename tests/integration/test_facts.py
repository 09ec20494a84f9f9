"""The two diagnosing modules through real Ansible."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.controller import COLLECTIONS, Ansible, matrix_bin
from tests.support.hosts import CASES, load_case, write_files
from tests.support.measuring import interpreter, with_clock

SYSFS = Path("/sys/devices/system/clocksource/clocksource0")


def test_the_facts_describe_this_machine_and_leave_a_users_variable_alone(each_ansible):
    show = {"msg": "SEEN {{ clocksource }} {{ ansible_facts.clocksource.available | join(' ') }}."}
    each_ansible.environment["ANSIBLE_FACTS_MODULES"] = "timekeeping.linux.clocksource_facts"
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, "clocksource": "mine"}
    plays = [{"hosts": "all", "tasks": [{"ansible.builtin.debug": show}]}]
    run = each_ansible.playbook(plays, "-i", each_ansible.inventory({"here": host}))
    assert f"SEEN mine {(SYSFS / 'available_clocksource').read_text().strip()}." in run.output


def test_a_saved_host_gives_the_same_keys_and_no_fact(each_ansible, tmp_path):
    case = load_case(CASES[1])
    saved = each_ansible.module("clocksource_info", {"root": str(write_files(tmp_path / "sos", case["files"]))})
    live = each_ansible.module("clocksource_facts")["ansible_facts"]["ansible_clocksource"]
    assert "ansible_facts" not in saved
    assert saved["clocksource"]["verdict"] == case["expect"]["verdict"]
    assert saved["clocksource"].keys() == live.keys()
    assert "kvm" not in json.dumps(saved["clocksource"])


def test_a_root_that_is_no_host_is_refused(ansible, tmp_path):
    result = ansible.module("clocksource_info", {"root": str(tmp_path)})
    assert (result["failed"], result["code"]) == (True, "bad_root")


# As Mitogen does it: one Python runs a module's source as __main__, task after task.
IN_ONE_PYTHON = """
import contextlib, gc, io, json, os, runpy, sys, types
from ansible.module_utils import basic

sys.modules["mitogen"] = types.ModuleType("mitogen")
seen = []
for _ in range(3):
    basic._ANSIBLE_ARGS, basic._ANSIBLE_PROFILE = b'{"ANSIBLE_MODULE_ARGS": {}}', "legacy"
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()) as output:
        runpy.run_module("ansible_collections.timekeeping.linux.plugins.modules.clocksource_facts", run_name="__main__")
    timed = json.loads(output.getvalue())["ansible_facts"]["ansible_clocksource"]["read_ns"] is not None
    with open("/proc/self/maps") as maps:
        libraries = maps.read().count("memfd:")
    seen.append([timed, gc.isenabled(), gc.get_freeze_count(), len(os.listdir("/proc/self/fd")), libraries])
print(json.dumps(seen))
"""


def test_a_python_that_runs_many_modules_is_left_as_it_was():
    output = subprocess.check_output([sys.executable, "-c", IN_ONE_PYTHON], env={"PYTHONPATH": str(COLLECTIONS)})
    first, *later = json.loads(output)
    assert (first[:3], later) == ([True, True, 0], [first, first])


def test_without_the_checks_the_time_is_never_called_right(ansible):
    found = ansible.module("clocksource_facts")["ansible_facts"]["ansible_clocksource"]["correctness"]
    assert (found["verdict"], found["warp_test"]) == ("unknown", None)
    assert found["synchronized"] in (True, False)


@pytest.mark.system
def test_a_vdso_that_disagrees_with_the_kernel_is_wrong(ansible, tmp_path):
    result = ansible.module("clocksource_facts", {"checks": True}, python=interpreter(tmp_path, with_clock("ahead")))
    found = result["ansible_facts"]["ansible_clocksource"]["correctness"]
    assert (found["verdict"], found["code"], found["proved"]) == ("wrong", "vdso_disagrees", False)


@pytest.mark.system
@pytest.mark.parametrize(("core", "version"), [("oldest", "3.6"), ("oldest", "3.6-cffi"), ("newest", "3.13")])
def test_every_option_runs_on_the_oldest_and_the_newest_python(tmp_path, core, version):
    options = {"checks": True, "rate": True, "benchmark": True}
    result = Ansible(tmp_path, core).module(
        "clocksource_facts", options, python=matrix_bin(f"python-{version}") / "python"
    )
    assert result["ansible_facts"]["ansible_clocksource"]["correctness"]["warp_test"]["handoffs"] > 0
    assert result["benchmark"]["benchmarks"]["CLOCK_MONOTONIC"]["median_ns"] > 0
