"""probe_clock on this machine, and on the odd hosts that a launcher can make of it."""

import ctypes
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.calls import CALL_NAMES
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.paths import path_by_cost

from tests.support.measuring import (
    PLUGINS,
    answer_of,
    evaluate,
    needs_root,
    needs_x86,
    require,
    sandboxed,
    start_python,
    with_clock,
    without_vdso,
)

NO_CFFI = "sys.modules['_cffi_backend'] = None"
NO_CTYPES = "sys.modules['ctypes'] = None"
NOTHING_KNOWN = dict.fromkeys(CALL_NAMES)


def probe(launcher=(), setup=""):
    return evaluate("probe_clock()", launcher, setup)


@pytest.fixture(scope="module")
def usual():
    return probe()


@pytest.mark.parametrize("setup", [NO_CFFI, NO_CTYPES])
def test_looking_up_a_function_again_leaves_no_garbage(setup):
    """The guard's workers do it in each round, and a collection there would copy the guard's whole heap."""
    setup += f"""
import gc
from {PLUGINS}.module_utils._measure.libc import Libc
libc = Libc()
gc.collect()
gc.disable()
for __ in range(100):
    libc.binding.function(libc._library, "sched_getcpu")()
"""
    assert evaluate("gc.collect()", setup=setup) == 0


def assert_whole(found, usual):
    assert found["vdso"] == usual["vdso"]
    assert (found["native_error"], found["proof_error"]) == (None, None)
    assert min(found["read_ns"], found["syscall_ns"], found["bare_syscall_ns"]) > 0


def test_every_call_gets_a_proved_path(usual):
    assert (usual["vdso"]["method"], usual["vdso"]["mapped"]) == ("seccomp", True)
    assert list(usual["vdso"]["paths"]) == CALL_NAMES
    assert set(usual["vdso"]["paths"].values()) <= {"vdso", "syscall", "unsupported"}
    # These hold on any clocksource.
    assert usual["vdso"]["paths"]["CLOCK_THREAD_CPUTIME_ID"] == "syscall"
    assert usual["vdso"]["paths"]["CLOCK_MONOTONIC_COARSE"] == "vdso"


@pytest.mark.parametrize(
    "setup",
    [
        pytest.param(NO_CFFI, id="no cffi"),
        pytest.param(NO_CTYPES, id="no ctypes"),
        pytest.param("import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)", id="SIGCHLD ignored"),
        pytest.param("import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGSYS])", id="SIGSYS blocked"),
        pytest.param("os.close(0)", id="no standard input"),
        pytest.param("os.geteuid() or probe_clock() and os.setuid(65534)", id="unprivileged"),
    ],
)
def test_the_process_makes_no_difference(usual, setup):
    assert_whole(probe(setup=setup), usual)


def test_it_leaves_the_affinity_as_it_was_and_no_child():
    children = "pathlib.Path('/proc/self/task/%d/children' % os.getpid()).read_text()"
    setup = f"import pathlib; from {PLUGINS}.module_utils._measure.child import Child\n"
    setup += "Child.end.__defaults__ = (60,)"  # so that a loaded machine cannot outlast its patience
    __, cpus, left = evaluate(f"[probe_clock(), sorted(os.sched_getaffinity(0)), {children}]", setup=setup)
    assert (cpus, left) == (sorted(os.sched_getaffinity(0)), "")


@pytest.mark.parametrize(
    ("setup", "reason", "mapped"),
    [
        (f"{NO_CFFI}; {NO_CTYPES}", "cannot call C", None),
        ("os.uname = lambda: os.uname_result(['Linux', '', '', '', 'mips64'])", "mips64", True),
        ("sys.maxsize = 2**31 - 1", "32-bit", True),
    ],
)
def test_where_nothing_can_be_measured_it_says_why(setup, reason, mapped):
    found = probe(setup=setup)
    assert (found["read_ns"], found["syscall_ns"]) == (None, None)
    assert (found["vdso"]["method"], found["vdso"]["paths"], found["vdso"]["mapped"]) == ("none", NOTHING_KNOWN, mapped)
    assert reason in found["native_error"]
    assert reason in found["proof_error"]


def test_a_cpu_quota_changes_nothing(usual):
    """Imitated by stopping the process for nine tenths of the time."""
    process = start_python("probe_clock()", start_new_session=True)
    while process.poll() is None:
        os.killpg(process.pid, signal.SIGSTOP)
        time.sleep(0.018)
        os.killpg(process.pid, signal.SIGCONT)
        time.sleep(0.002)
    found = answer_of(process)
    assert_whole(found, usual)
    assert found["read_ns"] == pytest.approx(usual["read_ns"], rel=2)


@pytest.mark.parametrize(("libc_ns", "path"), [(27, "vdso"), (140, None), (200, "syscall"), (220, "syscall")])
def test_timing_admits_when_it_cannot_tell(libc_ns, path):
    assert path_by_cost(libc_ns, 200) == path


@pytest.mark.system
class TestOddHosts:
    def test_the_symbols_are_those_that_readelf_lists(self, usual, tmp_path):
        mapping = re.search(r"(?m)^(\w+)-(\w+) .*\[vdso\]$", Path("/proc/self/maps").read_text())
        start, end = (int(address, 16) for address in mapping.groups())
        (tmp_path / "vdso.so").write_bytes(ctypes.string_at(start, end - start))
        listing = subprocess.check_output([require("readelf"), "-W", "--dyn-syms", tmp_path / "vdso.so"], text=True)
        assert usual["vdso"]["symbols"] == sorted(re.findall(r" FUNC .* (\w+)@", listing))

    @needs_x86
    @pytest.mark.parametrize(("rule", "method"), [("no-memfd", "seccomp"), ("no-seccomp", "timing")])
    def test_without_a_vdso_no_read_is_called_fast(self, rule, method):
        vdso = probe([*sandboxed(rule), *without_vdso()])["vdso"]
        assert (vdso["mapped"], vdso["symbols"], vdso["method"]) == (False, [], method)
        assert "vdso" not in vdso["paths"].values()
        assert list(vdso["paths"].values()).count("syscall") >= 9  # timing may leave a few open

    @pytest.mark.parametrize("rule", ["no-memfd", "no-pinning"])
    @pytest.mark.parametrize("setup", [NO_CFFI, NO_CTYPES], ids=["ctypes", "cffi"])
    def test_a_sandbox_makes_no_difference(self, usual, rule, setup, tmp_path):
        assert_whole(probe(["env", f"TMPDIR={tmp_path}", *sandboxed(rule)], setup), usual)
        assert list(tmp_path.iterdir()) == []

    @pytest.mark.parametrize(
        ("rule", "reason"),
        [
            ("no-seccomp", "refused a seccomp filter"),
            ("fatal-seccomp", "died"),
            ("pretended-seccomp", "did not trap"),
            ("no-fork", "No process could be started"),
        ],
    )
    def test_without_the_proof_timing_tells(self, usual, rule, reason):
        found = probe(sandboxed(rule))
        assert (found["vdso"]["method"], found["native_error"]) == ("timing", None)
        assert reason in found["proof_error"]
        assert found["vdso"]["paths"]["CLOCK_MONOTONIC"] == usual["vdso"]["paths"]["CLOCK_MONOTONIC"]
        assert all(path in (None, usual["vdso"]["paths"][name]) for name, path in found["vdso"]["paths"].items())

    @pytest.fixture
    def noexec_tmp(self, tmp_path):
        mount = 'mount -t tmpfs -o noexec none "$TMPDIR" && exec "$@"'
        return ["env", f"TMPDIR={tmp_path}", require("unshare"), "--mount", "sh", "-c", mount, "sh"]

    @needs_root
    def test_a_noexec_tmp_makes_no_difference(self, usual, noexec_tmp):
        assert_whole(probe(noexec_tmp), usual)

    @needs_root
    def test_where_the_loops_cannot_load_the_proof_stands(self, usual, noexec_tmp):
        found = probe([*noexec_tmp, *sandboxed("no-memfd")])
        assert (found["vdso"], found["read_ns"]) == (usual["vdso"], None)
        assert "noexec" in found["native_error"]

    @needs_root
    def test_with_neither_loops_nor_proof_no_path_is_guessed(self, noexec_tmp):
        vdso = probe([*noexec_tmp, *sandboxed("no-memfd", "no-seccomp")])["vdso"]
        assert vdso["method"] == "none"
        assert set(vdso["paths"].values()) <= {None, "unsupported"}

    def test_a_clock_that_stands_still_is_named(self):
        found = probe(with_clock("frozen"))
        assert found["read_ns"] is None
        assert "stands still" in found["native_error"]
