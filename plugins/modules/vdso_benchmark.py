#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: vdso_benchmark
short_description: Time each way of reading the clock, beside its system call
version_added: 1.0.0
description:
  - Times C(gettimeofday), C(time), C(getcpu) and each clock of C(clock_gettime) in a C loop, through libc as programs
    call them, and again as raw system calls. It proves with seccomp which of them enter the kernel.
  - It needs no privilege and no compiler, and keeps one CPU busy while it runs.
notes:
  - It fails, with the reason, on an architecture other than x86_64, aarch64, ppc64le, s390x and riscv64, and under a
    32-bit Python.
author: [The timekeeping.linux maintainers (!UNKNOWN)]
extends_documentation_fragment: timekeeping.linux.attributes
options:
  calls:
    description: The calls to time. The default is all of them.
    type: list
    elements: str
    choices:
      - gettimeofday
      - time
      - getcpu
      - CLOCK_REALTIME
      - CLOCK_MONOTONIC
      - CLOCK_PROCESS_CPUTIME_ID
      - CLOCK_THREAD_CPUTIME_ID
      - CLOCK_MONOTONIC_RAW
      - CLOCK_REALTIME_COARSE
      - CLOCK_MONOTONIC_COARSE
      - CLOCK_BOOTTIME
      - CLOCK_REALTIME_ALARM
      - CLOCK_BOOTTIME_ALARM
      - CLOCK_TAI
  duration:
    description:
      - Seconds of timing in all, from 0.001 to 60, shared evenly among the calls. The default is 0.01 for each call.
      - A host whose clock is slow or coarse takes longer, up to a few seconds, so that its figures are reliable.
    type: float
  iterations:
    description:
      - Also make each call this many times, from 1 to 10,000,000,000, and report real, user and system time.
      - The customary counts are 5, 50 and 500 million.
    type: int
  time_limit:
    description:
      - Refuse O(iterations) at once if, at the costs just measured, it would take more seconds than this.
      - From 1 to 86400.
    type: float
    default: 900
  native_code:
    description:
      - Whether the module may load the collection's compiled timing loops.
      - Without them nothing can be timed, so the task fails with the code V(unmeasurable).
        M(timekeeping.linux.clocksource_facts) still gives the path of each call.
    type: bool
    default: true
    version_added: 1.1.0
seealso:
  - module: timekeeping.linux.clocksource_facts
"""

EXAMPLES = r"""
- name: Time every call
  timekeeping.linux.vdso_benchmark:
  register: clocks

- name: Show how much of five million gettimeofday calls is system time
  timekeeping.linux.vdso_benchmark:
    calls: [gettimeofday]
    iterations: 5000000
"""

RETURN = r"""
benchmarks:
  description: By call, a dictionary with the keys below. Every figure of an unsupported call is null.
  returned: success
  type: dict
  contains:
    path:
      description:
        - V(vdso) if the call stayed out of the kernel, V(syscall) if it entered, V(unsupported) if it failed.
        - Null if there was no seccomp and timing could not tell.
      type: str
      sample: vdso
    median_ns:
      description: The cost of one call, as the median of many short batches. It includes RV(loop_ns).
      type: float
      sample: 26.9
    min_ns:
      description: The same in the fastest batch.
      type: float
      sample: 24.1
    max_ns:
      description: The same in the slowest batch. This is not the slowest single call.
      type: float
      sample: 41.5
    syscall_ns:
      description: The median cost of the raw system call. Null where there is none, as for C(time) on aarch64.
      type: float
      sample: 203.4
    speedup:
      description: How many times slower the system call is.
      type: float
      sample: 7.56
    resolution_ns:
      description: What C(clock_getres) advertises; for C(gettimeofday) and C(time), their unit. Null for C(getcpu).
      type: int
      sample: 1
    step_ns:
      description: The smallest advance really seen between two calls. Null for C(time) and C(getcpu).
      type: int
      sample: 20
    iterations:
      description: How many calls were made.
      returned: with O(iterations)
      type: int
    real_s:
      description: The seconds that they took.
      returned: with O(iterations)
      type: float
    user_s:
      description: The CPU seconds of these outside the kernel.
      returned: with O(iterations)
      type: float
    sys_s:
      description: The CPU seconds of these in the kernel.
      returned: with O(iterations)
      type: float
loop_ns:
  description: The cost of one iteration of an empty loop.
  returned: success
  type: float
  sample: 0.3
method:
  description: How the paths were found. V(seccomp) is proof, and V(timing) an inference from the costs.
  returned: success
  type: str
  sample: seccomp
binding:
  description: How Python called the loops, V(cffi) or V(ctypes). It has no bearing on the figures.
  returned: success
  type: str
  sample: ctypes
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._codes import Code
from ..module_utils._errors import TimekeepingError
from ..module_utils._limits import BENCHMARK_DURATION, require_between
from ..module_utils._measure.benchmark import run_benchmark, run_fixed_counts
from ..module_utils._measure.calls import CALL_NAMES
from ..module_utils._measure.libc import Libc
from ..module_utils._measure.native import NativeLoader
from ..module_utils._module import reporting_errors, skip_unless_linux
from ..module_utils._plain import plain

ARGUMENT_SPEC = {
    "calls": {"type": "list", "elements": "str", "choices": CALL_NAMES},
    "duration": {"type": "float"},
    "iterations": {"type": "int"},
    "time_limit": {"type": "float", "default": 900},
    "native_code": {"type": "bool", "default": True},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    skip_unless_linux(module)
    options = module.params
    with reporting_errors(module):
        require_between("duration", options["duration"], *BENCHMARK_DURATION)
        require_between("iterations", options["iterations"], 1, 10**10, "calls")
        require_between("time_limit", options["time_limit"], 1, 86400, "seconds")
        if options["calls"] == []:
            raise TimekeepingError(
                f"calls is empty. Leave it out, or choose from: {', '.join(CALL_NAMES)}.", Code.BAD_OPTION
            )

        native = NativeLoader(options["native_code"], lambda: module.tmpdir).load(Libc())
        benchmark = run_benchmark(native, options["calls"] or CALL_NAMES, options["duration"])
        result = plain(benchmark)
        if options["iterations"]:
            counts = run_fixed_counts(native, benchmark.benchmarks, options["iterations"], options["time_limit"])
            for name, count in counts.items():
                result["benchmarks"][name].update(plain(count))
    module.exit_json(changed=False, **result)


if __name__ == "__main__":
    main()
