"""The warp test on real CPUs: healthy, with injected faults, and starved."""

import os
import time
from pathlib import Path

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.cpus import format_cpu_list, online_cpus
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root

from tests.support.measuring import (
    PLUGINS,
    busy,
    evaluate,
    needs_root,
    needs_two_cpus,
    needs_x86,
    sandboxed,
    start_python,
    with_clock,
)

ONLINE = sorted(online_cpus(Root()))
PAIR = sorted(os.sched_getaffinity(0))[:2]
SOURCES = [pytest.param("tsc", marks=needs_x86), "clock"]
PATIENT = 60  # seconds; a test that has its evidence ends long before


@pytest.fixture
def host(tmp_path):
    """Python that sets `root` to a host whose sysfs lists these CPUs."""

    def make(online=PAIR, isolated=()):
        directory = tmp_path / "sys/devices/system/cpu"
        directory.mkdir(parents=True)
        (directory / "online").write_text(format_cpu_list(online))
        (directory / "isolated").write_text(format_cpu_list(isolated))
        return f"from {PLUGINS}.module_utils._root import Root; root = Root({str(tmp_path)!r})\n"

    return make


def warp(setup, source="clock", duration=PATIENT, more="", launcher=()):
    return evaluate(f"run_warp_test({source!r}, {duration}, root=root, {more})", launcher, setup)


def timed(duration):
    return f"[time.monotonic(), run_warp_test('clock', {duration}, root=root), time.monotonic()]"


def between_the_visits(statement):
    """Python that runs the statement after the first round. It may use `workers`, their process ids."""
    return f"""
import signal
from {PLUGINS}.module_utils._measure.warp.source import WarpSource
from {PLUGINS}.module_utils._measure.warp.workers import _Worker
def interfere(source, seconds, measure_scale=WarpSource.measure_scale):
    global workers
    with open("/proc/self/task/%d/children" % os.getpid()) as listing:
        workers = [int(pid) for pid in listing.read().split()]
    {statement}
    return measure_scale(source, seconds)
WarpSource.measure_scale = interfere
"""


def is_alive(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def assert_gone(pids):
    deadline = time.monotonic() + 5
    while any(map(is_alive, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"duration": 0}, "from 0.1 to 3,600"),
        ({"duration": 1e9}, "from 0.1 to 3,600"),
        ({"cpus": [60000]}, f"online CPUs, {format_cpu_list(ONLINE)}"),
        ({"source": "hpet"}, "tsc, clock"),
    ],
)
def test_bad_input_is_refused_with_the_valid_values(ansible, options, told):
    result = ansible.module("time_warp_test", options)
    assert result["failed"]
    assert told in result["msg"]


@pytest.mark.parametrize("source", SOURCES)
def test_a_lone_cpu_passes_against_itself(host, source):
    result = warp(host(PAIR[:1]), source)
    assert (result["verdict"], result["cpus_tested"], result["offset_bound_ns"]) == ("pass", PAIR[:1], 0)


def test_a_lone_cpu_that_runs_backwards_fails(host):
    result = warp(host(PAIR[:1]), more="fault=InjectedFault(drift=-2)")
    assert (result["verdict"], result["warped_pairs"][0]["runs_backwards"]) == ("fail", PAIR[:1])


@needs_x86
def test_a_tsc_that_has_no_rate_fails(host):
    stuck = f"from {PLUGINS}.module_utils._measure.warp.source import WarpSource\n"
    stuck += "WarpSource._mark = lambda self, mark=WarpSource._mark: mark(self)._replace(ticks=7)"
    result = warp(host(PAIR[:1]) + stuck, "tsc")
    assert (result["verdict"], result["max_warp_ns"]) == ("fail", None)


@pytest.mark.parametrize(
    ("setup", "source", "reason"),
    [
        ("os.uname = lambda: os.uname_result(['Linux', '', '', '', 'aarch64'])", "tsc", "source: clock"),
        ("os.uname = lambda: os.uname_result(['Linux', '', '', '', 'mips64'])", "clock", "mips64"),
        ("sys.modules['_cffi_backend'] = sys.modules['ctypes'] = None", "clock", "cannot call C"),
    ],
)
def test_a_host_that_cannot_run_it_is_inconclusive(host, setup, source, reason):
    result = warp(host() + setup, source)
    assert (result["verdict"], result["cpus_untested"]) == ("inconclusive", PAIR)
    assert reason in result["reason"]


def test_without_a_list_of_cpus_it_is_inconclusive(host):
    assert warp(host(online=[]))["verdict"] == "inconclusive"


@needs_two_cpus
def test_isolated_cpus_are_left_alone(host):
    result = warp(host(isolated=PAIR[1:]))
    assert (result["verdict"], result["cpus_tested"], result["cpus_untested"]) == ("inconclusive", PAIR[:1], PAIR[1:])
    assert "include_isolated" in result["reason"]


@needs_two_cpus
def test_a_choice_of_cpus_rules_out_a_pass(ansible):
    result = ansible.module("time_warp_test", {"source": "clock", "cpus": PAIR[1]})
    assert (result["failed"], result["verdict"], result["cpus_tested"]) == (False, "inconclusive", PAIR[1:])
    assert result["cpus_untested"] == [cpu for cpu in ONLINE if cpu != PAIR[1]]


@needs_two_cpus
@pytest.mark.alone
class TestTwoCpus:
    @pytest.mark.parametrize("source", SOURCES)
    def test_the_module_runs_in_check_mode(self, ansible, source):
        result = ansible.module("time_warp_test", {"source": source, "include_isolated": True}, "--check")
        assert (result["changed"], result["warps"], result["max_warp_ns"]) == (False, 0, 0)
        assert result["cpus_tested"] == sorted(set(ONLINE) - set(result["cpus_untested"]))
        assert result["verdict"] == ("inconclusive" if result["cpus_untested"] else "pass")
        assert set(result["cpus_tested"]) >= os.sched_getaffinity(0)
        assert result["offset_bound_ns"] > 0

    @pytest.mark.parametrize("offset", [38_000, -38_000, 10**12])
    def test_an_offset_is_found_and_sized(self, host, offset):
        result = warp(host(), more=f"fault=InjectedFault({offset})")
        (pair,) = result["warped_pairs"]
        assert (result["verdict"], pair["drifting"], pair["runs_backwards"]) == ("fail", False, [])
        assert result["max_warp_ns"] <= abs(offset)
        assert pair["offset_ns"] == pytest.approx(offset, abs=2000)

    def test_drift_is_told_from_an_offset(self, host):
        result = warp(host(), more="fault=InjectedFault(drift=1e-3)")
        assert (result["verdict"], result["warped_pairs"][0]["drifting"]) == ("fail", True)

    def test_isolated_cpus_are_tested_when_asked(self, host):
        assert warp(host(isolated=PAIR[1:]), more="include_isolated=True")["verdict"] == "pass"

    def test_an_inherited_mask_is_widened_and_kept(self, host):
        setup = host() + f"os.sched_setaffinity(0, {PAIR[:1]})"
        result, mask = evaluate(
            f"[run_warp_test('clock', {PATIENT}, root=root), [*os.sched_getaffinity(0)]]", (), setup
        )
        assert (result["verdict"], result["cpus_tested"], mask) == ("pass", PAIR, PAIR[:1])

    def test_a_cpu_that_the_kernel_refuses_is_named(self, host):
        result = warp(host([*PAIR, 9000]))
        assert (result["verdict"], result["cpus_tested"], result["cpus_untested"]) == ("inconclusive", PAIR, [9000])
        assert "cpuset" in result["reason"]

    def test_busy_cpus_only_delay_the_pass(self, host):
        with busy(PAIR, PATIENT):
            assert warp(host())["verdict"] == "pass"

    def test_two_threads_on_one_cpu_never_pass(self, host):
        """They are not even found out by where they ran: only their slow hand-offs tell."""
        setup = host() + f"from {PLUGINS}.module_utils._measure.warp.workers import Workers\n"
        setup += "Workers.visit = lambda self, hub, cpu, time, visit=Workers.visit: visit(self, hub, hub, time)"
        result = warp(setup, duration=1, more="fault=InjectedFault(1000)")
        assert result["verdict"] != "pass"
        assert result["handoffs"] > 0

    @pytest.mark.parametrize(
        ("mishap", "reason"),
        [
            ("os.kill(workers[1], signal.SIGSTOP)", "no CPU time"),
            ("os.kill(workers[0], signal.SIGKILL)", "died"),
            ("_Worker.pin = lambda worker, cpu: False", "taken offline"),
        ],
    )
    def test_it_ends_in_time_when_a_cpu_is_taken_away(self, host, mishap, reason):
        setup = host() + between_the_visits(mishap)
        (started, result, ended), workers = evaluate(f"[{timed(1)}, workers]", setup=setup)
        assert (result["verdict"], result["cpus_untested"]) == ("inconclusive", PAIR)
        assert reason in result["reason"]
        assert ended - started < 2
        assert_gone(workers)

    def test_a_warp_still_counts_when_a_worker_dies(self, host):
        setup = host() + between_the_visits("os.kill(workers[1], signal.SIGKILL)")
        setup += "sys.modules[run_warp_test.__module__].FIRST_VISIT_S = 10"  # so that the one visit is enough
        assert warp(setup, more="fault=InjectedFault(10**9)")["verdict"] == "fail"

    def test_even_a_stopped_worker_dies_with_the_module(self, host):
        pause = "os.kill(workers[1], signal.SIGSTOP); print(*workers, flush=True); time.sleep(60)"
        process = start_python(timed(PATIENT), setup=host() + between_the_visits(pause))
        workers = process.stdout.readline().split()
        process.kill()
        process.communicate()
        assert len(workers) == 2
        assert_gone(workers)

    @pytest.mark.system
    @needs_root
    def test_it_ends_in_time_beside_a_realtime_hog(self, host):
        with busy(PAIR[1:], 3, realtime=True):
            started, result, ended = evaluate(timed(0.4), setup=host())
        assert ended - started < 1.4
        assert result["verdict"] != "fail"

    @pytest.mark.system
    @pytest.mark.parametrize("rule", ["no-pinning", "pretended-pinning", "no-fork"])
    def test_a_sandbox_that_confines_it_gets_no_pass(self, host, rule):
        result = warp(host(), duration=0.5, launcher=["taskset", "-c", str(PAIR[0]), *sandboxed(rule)])
        assert (result["verdict"], result["cpus_untested"]) == ("inconclusive", PAIR)

    @pytest.mark.system
    @pytest.mark.parametrize("kind", ["slow", "coarse"])
    def test_a_poor_clock_passes_with_a_bound_to_match(self, host, kind):
        result = warp(host(), launcher=with_clock(kind))
        assert result["verdict"] == "pass"
        assert result["offset_bound_ns"] >= {"slow": 5000, "coarse": 900_000}[kind]

    @pytest.mark.system
    @needs_x86
    @pytest.mark.parametrize("kind", ["slow", "coarse"])
    def test_cycles_become_nanoseconds_on_a_poor_clock(self, host, kind):
        setup, fault = host(), "fault=InjectedFault(10**7)"
        expected = warp(setup, "tsc", more=fault)["max_warp_ns"]
        assert warp(setup, "tsc", more=fault, launcher=with_clock(kind))["max_warp_ns"] == pytest.approx(expected, 0.1)


@pytest.mark.alone
@needs_two_cpus
def test_short_bursts_add_up_to_the_same_verdicts(host):
    """Each burst is far too short for the hand-offs that a visit needs."""
    setup = f"{host()}from {PLUGINS}.module_utils._measure.warp.workers import Pace\n"
    assert warp(setup, more="pace=Pace(200, 0.003)")["verdict"] == "pass"
    assert warp(setup, more="pace=Pace(200, 0.003), fault=InjectedFault(offset=40_000)")["verdict"] == "fail"


def test_a_burst_ends_by_itself(host):
    setup = f"{host(PAIR[:1])}from {PLUGINS}.module_utils._measure.warp.workers import Pace\n"
    setup += f"from {PLUGINS}.module_utils._measure.warp.workers import Workers\nWorkers._stop = lambda self: None\n"
    assert warp(setup, more="pace=Pace(10**15, 0.003)")["verdict"] == "pass"
