"""Odd hosts for the measuring code: C launchers, other Pythons, and busy CPUs."""

import functools
import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.controller import COLLECTIONS

C_SOURCES = Path(__file__).resolve().parent / "c"
PLUGINS = "ansible_collections.timekeeping.linux.plugins"
FLAGS = {
    "hide_vdso": ["-static"],
    "odd_clock": ["-shared", "-fPIC"],
    "spinlock_warp": ["-pthread"],
}

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86_64")
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed: run scripts/install-system")
    return program


@functools.cache
def _build_directory():
    return tempfile.TemporaryDirectory(prefix="timekeeping-tests-")


@functools.cache
def c_program(name):
    """The path of tests/support/c/NAME.c, compiled."""
    program = Path(_build_directory().name) / name
    source = C_SOURCES / f"{name}.c"
    subprocess.run([require("gcc"), "-O2", "-Wall", "-Werror", *FLAGS.get(name, []), source, "-o", program], check=True)
    return program


def without_vdso():
    """This and the next two are launchers: words to put before a command."""
    return [c_program("hide_vdso")]


def sandboxed(*rules):
    return [c_program("sandbox"), ",".join(rules)]


def with_clock(kind):
    return ["env", f"ODD_CLOCK={kind}", f"LD_PRELOAD={c_program('odd_clock')}"]


def interpreter(directory, launcher, python=sys.executable):
    """A file to name as ansible_python_interpreter."""
    wrapper = Path(directory) / "launch-python"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, [*launcher, python]))} "$@"\n')
    wrapper.chmod(0o755)
    return wrapper


def memory_meter(directory, python=sys.executable):
    """An interpreter, and a function that lists for each of its runs the most memory that a process held, in kB."""
    directory.mkdir()
    log = directory / "peaks"
    meter = f"""
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
with open({str(log)!r}, "a") as log:
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=log)
sys.exit(code)
"""
    return interpreter(directory, [sys.executable, "-c", meter], python), lambda: [*map(int, log.read_text().split())]


def start_python(expression, launcher=(), setup="", python=sys.executable, **options):
    """A new Python that prints the expression as JSON. It may use probe_clock and run_warp_test."""
    script = "\n".join(
        [
            "import json, os, sys, time",
            f"from {PLUGINS}.module_utils._measure.probe import probe_clock",
            f"from {PLUGINS}.module_utils._measure.warp.schedule import run_warp_test",
            f"from {PLUGINS}.module_utils._measure.warp.source import InjectedFault",
            f"from {PLUGINS}.module_utils._plain import plain",
            setup,
            f"print(json.dumps(plain({expression})))",
        ]
    )
    return subprocess.Popen(
        [*launcher, python, "-B", "-c", script],
        env={**os.environ, "PYTHONPATH": str(COLLECTIONS)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def answer_of(process, timeout=120):
    try:
        output, errors = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, "")
    return json.loads(output)


def evaluate(expression, launcher=(), setup="", python=sys.executable):
    return answer_of(start_python(expression, launcher, setup, python))


def plain_loop_command(call, count):
    """`call` is a name that vdso_benchmark knows."""
    return [c_program("plain_loop"), call, str(count)]


def plain_loop_ns(call, count, launcher=()):
    return float(subprocess.check_output([*launcher, *plain_loop_command(call, count)]))


@contextmanager
def busy(cpus, seconds, realtime=False):
    """A spinning process on each CPU. It ends by itself after `seconds`, should this process be killed."""
    script = f"""
import os, sys, time
os.sched_setaffinity(0, [int(sys.argv[1])])
if {realtime}:
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
end = time.monotonic() + {seconds}
print(flush=True)
while time.monotonic() < end:
    pass
"""
    spinners = [subprocess.Popen([sys.executable, "-c", script, str(cpu)], stdout=subprocess.PIPE) for cpu in cpus]
    try:
        assert all(spinner.stdout.readline() for spinner in spinners)
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.communicate()
