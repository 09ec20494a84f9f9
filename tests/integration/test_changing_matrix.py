"""The modules that change a host, under the oldest and the newest Ansible and Python. None changes this machine."""

from pathlib import Path

import pytest

from tests.support.controller import Ansible, matrix_bin
from tests.support.hosts import CASES, load_case, write_files

CURRENT = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")


@pytest.mark.system
@pytest.mark.parametrize(("core", "version"), [("oldest", "3.6"), ("newest", "3.13")])
def test_each_module_runs(tmp_path, core, version):
    ansible, python = Ansible(tmp_path, core), matrix_bin(f"python-{version}") / "python"
    case = load_case(next(path for path in CASES if path.stem == "ec2-xen-switched-by-hand"))
    root = write_files(tmp_path / "image", {**case["files"], "usr/lib/systemd/systemd": ""})

    assert ansible.module("clocksource_service", {"name": "tsc", "root": str(root)}, python=python)["changed"]
    saved = ansible.module("clocksource_info", {"root": str(root)}, python=python)["clocksource"]
    assert (saved["boot_service"], saved["verdict"]) == ("tsc", case["expect"]["verdict"])

    result = ansible.module("clocksource_engine", {"phase": "change"}, "--check", python=python)["result"]
    assert (result["code"], result["before"]["current"]) == ("only_looked", CURRENT.read_text().strip())
    assert ansible.module("clocksource_switch", {"name": "nonsense"}, "--check", python=python)["code"] == "unavailable"
