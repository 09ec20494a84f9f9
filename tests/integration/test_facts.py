"""The two diagnosing modules through real Ansible."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.ansible import COLLECTIONS
from tests.support.hosts import CASES, load_case, write_files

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
