#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_compare
short_description: Measure what another clocksource gains a command of yours
version_added: 2.0.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Runs the command many times, on the running clocksource and on another, in pairs of random order. It then returns
    the host to its clocksource, also if the command fails.
  - It is a change, with the tests, the refusals and the record of a switch by the role. It needs root.
  - It switches up to twice for each pair, and twice more. Each switch stops all CPUs for a moment, and the kernel calls
    the clock unsynchronized until the time daemon's next update.
attributes:
  check_mode:
    description: Tests the host in check mode, and neither switches nor runs the command.
    support: full
  diff_mode:
    description: Shows what changed, or would change, under C(--diff).
    support: N/A
    details: It leaves nothing changed.
options:
  argv:
    description: The command and its arguments. No shell reads them.
    type: list
    elements: str
    required: true
  name:
    description: The other clocksource. V(auto) is the one that the role would switch to.
    type: str
    default: auto
  figure:
    description:
      - What to compare. V(time) is the command's.
      - V(higher) and V(lower) take a number that it prints, and say which way is better.
    type: str
    choices: [time, higher, lower]
    default: time
  pattern:
    description:
      - A regular expression that finds that number in the standard output, in its first group if it has one.
      - The last match in the output's last MiB counts. Without it, the last number does.
      - A number may have commas between thousands, and end in V(k), V(M) or V(G). One such as C(4000,50), or a unit
        that differs between runs, ends the comparison.
    type: str
  pairs:
    description: How many pairs of runs to make, from 6 to 200.
    type: int
    default: 30
  budget:
    description: The seconds for all pairs. It begins none that would not fit.
    type: float
    default: 300
  timeout:
    description: The seconds after which one run is killed, which ends the comparison.
    type: float
    default: 60
  user:
    description: Who runs the command. By default that is the user who called sudo, or else the one who runs the module.
    type: str
  accept_inconclusive:
    description: Continue after an inconclusive warp test. Nothing overrides a failed one.
    type: bool
    default: false
  include_isolated:
    description: Accept that this disturbs isolated CPUs. Without it, a host that has any is refused.
    type: bool
    default: false
  native_code:
    description: Whether it may load the collection's compiled timing loops. Without them, it never switches to tsc.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Measure what the fix would gain Redis
  timekeeping.linux.clocksource_compare:
    argv: [redis-benchmark, -q, -t, get, -n, "20000"]
    figure: higher
    pattern: ([0-9.]+) requests per second
  become: true
"""

RETURN = r"""
verdict:
  description:
    - V(faster) or V(slower) describes the other clocksource. The interval then leaves out 1, and the ratio is
      over 2% from it.
    - V(no_difference) means that the whole interval is within 2% of 1. Anything else is V(inconclusive).
  returned: success, but not in check mode
  type: str
ratio:
  description: The other's figure over the running one's, as the geometric mean of the pairs. Null with fewer than 6.
  returned: success, but not in check mode
  type: float
low:
  description: The lower end of its 95% interval.
  returned: success, but not in check mode
  type: float
high:
  description: The upper end.
  returned: success, but not in check mode
  type: float
pairs:
  description: How many were made.
  returned: success, but not in check mode
  type: int
current:
  description: The clocksource that ran before, and runs again. C(current_median) is the median of its figures.
  returned: success, but not in check mode
  type: str
other:
  description: The one that it was compared with. C(other_median) is the median of its figures.
  returned: success, but not in check mode
  type: str
summary:
  description: The result in words. In check mode, what a comparison would do to the host.
  returned: success
  type: str
code:
  description: Why it failed, such as V(command_failed), V(no_number), V(nothing_to_compare), or any code of the role's.
  returned: failure
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.host import Host
from ..module_utils._compare.comparison import ComparisonOptions, WorkloadComparison
from ..module_utils._measure.native import NativeLoader
from ..module_utils._module import ArgumentSpec, reporting_errors, skip_unless_linux

ARGUMENT_SPEC: ArgumentSpec = {
    "argv": {"type": "list", "elements": "str", "required": True},
    "name": {"type": "str", "default": "auto"},
    "figure": {"type": "str", "choices": ["time", "higher", "lower"], "default": "time"},
    "pattern": {"type": "str"},
    "pairs": {"type": "int", "default": 30},
    "budget": {"type": "float", "default": 300},
    "timeout": {"type": "float", "default": 60},
    "user": {"type": "str"},
    "accept_inconclusive": {"type": "bool", "default": False},
    "include_isolated": {"type": "bool", "default": False},
    "native_code": {"type": "bool", "default": True},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    skip_unless_linux(module)
    request = ComparisonOptions(**module.params)
    with reporting_errors(module):
        comparison = WorkloadComparison(Host(NativeLoader(request.native_code, lambda: module.tmpdir)), request)
        result = {"summary": comparison.notice} if module.check_mode else comparison.run(lambda progress: None)
    for warning in comparison.warnings:
        module.warn(warning)
    # A comparison switches the clocksource and runs the user's command, so it is a change although it switches back.
    module.exit_json(changed=True, **result)


if __name__ == "__main__":
    main()
