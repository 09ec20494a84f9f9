"""vdso_benchmark through Ansible, with strace as the witness of each path."""

import re
import subprocess
import sys
import time

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.calls import CALL_NAMES, CLOCK_IDS

from tests.support.measuring import (
    interpreter,
    needs_x86,
    plain_loop_command,
    plain_loop_ns,
    require,
    with_clock,
    without_vdso,
)

LAUNCHERS = [pytest.param(list, id="as it is"), pytest.param(without_vdso, id="vDSO hidden", marks=needs_x86)]


def test_the_default_run_times_every_call(ansible):
    result = ansible.module("vdso_benchmark", {}, "--check")
    assert (result["failed"], result["changed"], result["method"]) == (False, False, "seccomp")
    assert set(result["benchmarks"]) == set(CALL_NAMES)
    for name, figures in result["benchmarks"].items():
        if figures["path"] == "unsupported":
            assert set(figures.values()) == {"unsupported", None}
            continue
        assert 0 < figures["min_ns"] <= figures["median_ns"] <= figures["max_ns"]
        assert 0 < result["loop_ns"] < figures["median_ns"]
        assert "iterations" not in figures
        if name in CLOCK_IDS:
            assert figures["speedup"] == pytest.approx(figures["syscall_ns"] / figures["median_ns"], abs=0.01)
            assert figures["resolution_ns"] == round(time.clock_getres(CLOCK_IDS[name]) * 1e9)
            assert figures["step_ns"] >= 0.9 * figures["resolution_ns"]
    assert result["benchmarks"]["gettimeofday"]["step_ns"] % 1000 == 0
    assert result["benchmarks"]["CLOCK_MONOTONIC_COARSE"]["speedup"] > 2


def test_a_fixed_count_shows_where_the_time_goes(ansible):
    calls = ["CLOCK_MONOTONIC_COARSE", "CLOCK_THREAD_CPUTIME_ID"]
    result = ansible.module("vdso_benchmark", {"calls": [*calls, calls[0]], "iterations": 500_000})
    assert sorted(result["benchmarks"]) == calls
    in_vdso, in_kernel = (result["benchmarks"][name] for name in calls)
    assert in_vdso["iterations"] == in_kernel["iterations"] == 500_000
    assert in_kernel["sys_s"] > in_vdso["sys_s"] + in_vdso["user_s"]
    assert in_kernel["real_s"] >= 0.9 * (in_kernel["user_s"] + in_kernel["sys_s"])


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"calls": ["CLOCK_MONOTONOUS"]}, "CLOCK_MONOTONIC_RAW"),
        ({"calls": []}, "CLOCK_MONOTONIC_RAW"),
        ({"duration": -1}, "from 0.001 to 60"),
        ({"duration": "nan"}, "from 0.001 to 60"),
        ({"duration": 86400}, "from 0.001 to 60"),
        ({"iterations": 0}, "from 1 to 10,000,000,000"),
        ({"iterations": 10**30}, "from 1 to 10,000,000,000"),
        ({"iterations": 10**10}, "Ask for at most"),
        ({"time_limit": 0}, "from 1 to 86,400"),
    ],
)
def test_bad_input_is_refused_with_the_valid_values(ansible, options, told):
    result = ansible.module("vdso_benchmark", options)
    assert result["failed"]
    assert told in result["msg"]


def path_by_strace(call, launcher, log):
    """Of a C program that shares no code with the collection."""
    subprocess.check_output([require("strace"), "-o", log, *launcher, *plain_loop_command(call, 5)])
    __, inside, __ = re.split(r"(?m)^getppid.*\n", log.read_text())
    assert len(inside.splitlines()) in (0, 5)
    if not inside:
        return "vdso"
    return "unsupported" if "= -1 " in inside else "syscall"


@pytest.mark.system
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_every_path_agrees_with_strace(ansible, tmp_path, launcher):
    witnessed = {call: path_by_strace(call, launcher(), tmp_path / "log") for call in CALL_NAMES}
    python = interpreter(tmp_path, launcher())
    benchmarks = ansible.module("vdso_benchmark", python=python)["benchmarks"]
    assert {call: figures["path"] for call, figures in benchmarks.items()} == witnessed

    facts = ansible.module("clocksource_facts", python=python)["ansible_facts"]["ansible_clocksource"]
    assert facts["vdso"]["paths"] == witnessed
    if launcher is without_vdso:
        assert "vdso" not in witnessed.values()
        assert (facts["verdict"], facts["vdso"]["mapped"]) == ("slow", False)
        assert "vdso_disabled" in [finding["code"] for finding in facts["findings"]]


@pytest.mark.system
def test_a_fixed_count_makes_exactly_that_many_calls(ansible, tmp_path):
    log = tmp_path / "log"
    strace = [require("strace"), "-o", log, "-e", "trace=clock_gettime,getrusage"]
    options = {"calls": ["CLOCK_THREAD_CPUTIME_ID"], "iterations": 5003}
    assert not ansible.module("vdso_benchmark", options, python=interpreter(tmp_path, strace, sys.executable))["failed"]
    assert log.read_text().split("getrusage(")[-2].count("CLOCK_THREAD_CPUTIME_ID") == 5003


@pytest.mark.system
@pytest.mark.parametrize("kind", ["slow", "coarse"])
def test_figures_hold_when_the_stopwatch_is_poor(ansible, tmp_path, kind):
    """A naive timer reads 0 on a coarse clock, and far too much on a slow one. Benchmarks judge the last percent."""
    calls = ["gettimeofday", "CLOCK_MONOTONIC"]
    result = ansible.module("vdso_benchmark", {"calls": calls}, python=interpreter(tmp_path, with_clock(kind)))
    for call in calls:
        assert 1 / 3 < result["benchmarks"][call]["median_ns"] / plain_loop_ns(call, 50_000, with_clock(kind)) < 3
    assert result["benchmarks"]["CLOCK_MONOTONIC"]["step_ns"] >= {"slow": 5000, "coarse": 900_000}[kind]
