#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clock_callers_info
short_description: Find the processes that make clock system calls, and what that costs
version_added: 1.0.0
description:
  - Counts the C(clock_gettime), C(gettimeofday) and C(time) system calls of the whole host for a few seconds, by
    process, by systemd unit and by Kubernetes pod. Reads that stay in the vDSO are not system calls, so on a fast host
    it shows the programs that bypass the vDSO.
  - It uses the kernel's tracepoints through C(perf_event_open). It installs nothing, stops no process, writes nothing
    to tracefs, and leaves nothing behind even if it is killed.
requirements:
  - Root.
  - A mounted tracefs, and a kernel with C(CONFIG_FTRACE_SYSCALLS) and C(CONFIG_PERF_EVENTS).
notes:
  - While it watches, every system call on the host costs a little more.
  - The kernel's tracepoints do not see 32-bit programs on a 64-bit host.
author: [The timekeeping.linux maintainers (!UNKNOWN)]
extends_documentation_fragment: timekeeping.linux.attributes
options:
  duration:
    description: Seconds to watch for, from 0.1 to 300.
    type: float
    default: 5
  top:
    description: How many processes, units and services to list, from 1 to 10000. The host's figures cover all.
    type: int
    default: 10
  native_code:
    description:
      - Whether the module may load the collection's compiled timing loops.
      - Without them the calls are counted as usual, but RV(syscall_ns) and every figure in CPU cores is null.
    type: bool
    default: true
    version_added: 1.1.0
"""

EXAMPLES = r"""
- name: Find out who reads the clock through the kernel
  timekeeping.linux.clock_callers_info:
    duration: 10
  become: true
  register: callers

- name: Show the cost by unit
  ansible.builtin.debug:
    var: callers.units
"""

RETURN = r"""
calls_per_second:
  description: The clock system calls of the whole host. They are counted, not sampled.
  returned: success
  type: float
  sample: 412000.0
cpu_time_calls_per_second:
  description: The part of RV(calls_per_second) that reads a CPU-time clock, which enters the kernel on any clocksource.
  returned: success
  type: float
  sample: 2000.0
cpu_cores:
  description: RV(calls_per_second) times RV(syscall_ns), as CPU cores. Null if a call could not be timed.
  returned: success
  type: float
  sample: 0.2472
avoidable_cpu_cores:
  description: RV(cpu_cores) without the CPU-time clocks, so the most that a faster clocksource can save.
  returned: success
  type: float
  sample: 0.246
processes:
  description: The processes with the most calls, in that order, each with its threads summed.
  returned: success
  type: list
  elements: dict
  contains:
    pid:
      description: The process id.
      type: int
      sample: 1423
    name:
      description: Its name, as C(ps -o comm) shows it. Null if it ended before that could be learned.
      type: str
      sample: java
    unit:
      description:
        - Its systemd unit, or null if it has none.
        - A process that ended before it could be looked up is given its parent's.
      type: str
      sample: kafka.service
    pod:
      description:
        - Its Kubernetes pod as C(namespace/name), or null outside a pod.
        - The name comes from the pod's directory in C(/var/log/pods). A pod without one is given by its UID.
      type: str
      sample: shop/checkout-7d9f8b6c5-x2x4q
      version_added: 1.1.0
    calls_per_second:
      description: Its clock system calls, averaged over the whole of RV(duration).
      type: float
      sample: 398000.0
    cpu_time_calls_per_second:
      description: The part of those that reads a CPU-time clock.
      type: float
      sample: 2000.0
    cpu_cores:
      description: The CPU cores that its calls take. Null if a call could not be timed.
      type: float
      sample: 0.2388
units:
  description: The systemd units with the most calls, in that order. Each covers all its processes, listed or not.
  returned: success
  type: list
  elements: dict
  contains:
    unit:
      description: The unit. Null stands for all the processes that have none.
      type: str
      sample: kafka.service
    calls_per_second:
      description: Its clock system calls.
      type: float
      sample: 398000.0
    cpu_time_calls_per_second:
      description: The part of those that reads a CPU-time clock.
      type: float
      sample: 2000.0
    cpu_cores:
      description: The CPU cores that its calls take. Null if a call could not be timed.
      type: float
      sample: 0.2388
services:
  description:
    - The same as RV(units), but each pod is one entry with all its containers, and its calls are in no unit's entry.
    - Each entry has the keys of one of RV(units), and C(pod). A pod's C(unit) is null, and so is a unit's C(pod).
  returned: success
  type: list
  elements: dict
  version_added: 1.1.0
syscall_ns:
  description: What one C(clock_gettime) system call took just before the watch began. Null if it could not be timed.
  returned: success
  type: float
  sample: 600.0
cost_error:
  description: Why RV(syscall_ns) is null. Null if it is not.
  returned: success
  type: str
  version_added: 1.1.0
not_seen:
  description: What the figures leave out. The kernel's tracepoints do not see 32-bit programs on a 64-bit kernel.
  returned: success
  type: str
  version_added: 2.0.0
sampled_one_in:
  description:
    - On the busiest CPU, one call in this many was traced to its process. With V(1), all figures are exact.
    - Otherwise those of processes and units are estimates, in steps of up to this many calls.
  returned: success
  type: int
  sample: 61
lost_events:
  description:
    - Calls that are in the host's figures but in no process's. Either a sudden burst overran a buffer, or the caller
      was outside the module's PID namespace.
  returned: success
  type: int
  sample: 0
duration:
  description: The seconds that were watched.
  returned: success
  type: float
  sample: 5.001
code:
  description: Why it failed, such as V(needs_root), V(no_tracefs), V(no_tracepoints) or V(bad_option).
  returned: failure
  type: str
  sample: needs_root
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._measure.native import NativeLoader
from ..module_utils._module import ArgumentSpec, reporting_errors, skip_unless_linux
from ..module_utils._plain import plain
from ..module_utils._trace.callers import find_callers

ARGUMENT_SPEC: ArgumentSpec = {
    "duration": {"type": "float", "default": 5},
    "top": {"type": "int", "default": 10},
    "native_code": {"type": "bool", "default": True},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    skip_unless_linux(module)
    loader = NativeLoader(module.params["native_code"], lambda: module.tmpdir)
    with reporting_errors(module):
        callers = find_callers(module.params["duration"], module.params["top"], loader)
    module.exit_json(changed=False, **plain(callers))


if __name__ == "__main__":
    main()
