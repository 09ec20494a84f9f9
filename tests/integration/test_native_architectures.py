"""Each of the other architectures' builds, under qemu-user with Debian's libc for it."""

import json
import subprocess
import sys
import time

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.libc import NUMBERS
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.native import unpack

from tests.support.controller import REPOSITORY
from tests.support.measuring import C_SOURCES, require

CLOCK_MONOTONIC_COARSE = 6


@pytest.mark.system
@pytest.mark.parametrize("machine", ["aarch64", "ppc64le", "riscv64", "s390x"])
def test_the_loops_run_and_the_system_call_numbers_are_right(machine, tmp_path):
    triple = f"{machine.replace('ppc', 'powerpc')}-linux-gnu"
    library, program = tmp_path / "timekeeping.so", tmp_path / "exercise_build"
    library.write_bytes(unpack(machine))
    compiler = [sys.executable, "-m", "ziglang", "cc", "-target", f"{triple}.2.36", "-O2", "-s"]
    subprocess.run([*compiler, "-I", REPOSITORY / "native", C_SOURCES / "exercise_build.c", "-o", program], check=True)

    emulator = [require(f"qemu-{machine}"), "-L", f"/usr/{triple}", "-E", f"LD_LIBRARY_PATH=/usr/{triple}/lib"]
    seen = json.loads(subprocess.check_output([*emulator, program, library], timeout=120))

    assert seen["numbers"] == NUMBERS[machine]
    assert (seen["calls"], seen["batches"]) == (1000, 5)
    assert seen["batch_ns"] > 0
    assert seen["realtime_s"] == pytest.approx(time.time(), abs=120)
    assert seen["coarse_step_ns"] >= 0.9e9 * time.clock_getres(CLOCK_MONOTONIC_COARSE)
    # [hand-offs, warps]: only the side that is behind sees time step back, and it does at every hand-off.
    assert (seen["alone"], seen["behind"], seen["ahead"]) == ([50, 0], [49, 49], [50, 0])
