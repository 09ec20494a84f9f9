"""The measuring modules under the oldest and the newest Ansible and Python, with each binding."""

import os

import pytest

from tests.support.controller import Ansible, matrix_bin
from tests.support.measuring import memory_meter


@pytest.mark.system
@pytest.mark.alone
@pytest.mark.parametrize(("core", "version"), [("oldest", "3.6"), ("newest", "3.13")])
@pytest.mark.parametrize("binding", ["cffi", "ctypes"])
def test_each_module_runs_in_under_50_mb(tmp_path, core, version, binding):
    ansible = Ansible(tmp_path, core)
    python = matrix_bin(f"python-{version}{'-cffi' if binding == 'cffi' else ''}") / "python"
    meter, peaks_kb = memory_meter(tmp_path / "meter", python)

    benchmark = ansible.module("vdso_benchmark", {"iterations": 1000}, python=meter)
    assert (benchmark["binding"], benchmark["method"]) == (binding, "seccomp")
    assert benchmark["benchmarks"]["CLOCK_MONOTONIC"]["real_s"] > 0

    facts = ansible.module("clocksource_facts", python=meter)["ansible_facts"]["ansible_clocksource"]
    assert facts["vdso"]["method"] == "seccomp"
    assert facts["vdso"]["paths"] == {call: figures["path"] for call, figures in benchmark["benchmarks"].items()}
    assert facts["read_ns"] > 0

    warp = ansible.module("time_warp_test", {"duration": 60, "include_isolated": True}, python=meter)
    assert warp["warps"] == 0
    assert set(warp["cpus_tested"]) >= os.sched_getaffinity(0)

    assert len(peaks_kb()) >= 3
    assert max(peaks_kb()) < 50_000
