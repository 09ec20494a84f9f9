#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: time_warp_test
short_description: Test whether time runs backwards between CPUs
version_added: 1.0.0
description:
  - Passes readings of the TSC between pinned processes. A reading that is lower than the one that caused it is a warp.
    The fastest hand-offs bound the offset between CPUs, and a second visit to each CPU shows drift.
  - It reads the counter itself, so it tests the TSC while another clocksource is current.
  - It keeps at most two CPUs busy, needs no privilege, and ends as soon as it has its evidence.
  - A warp is a result and does not fail the task. Read RV(verdict).
notes:
  - A pass says that the CPUs agree now. It says nothing about a later live migration, snapshot restore, suspend or deep
    sleep state, or about a rate that is equally wrong on every CPU. The role compares
    RV(tsc_khz) with the kernel's figure.
  - An online CPU that was not tested, for whatever reason, makes the verdict V(inconclusive) unless a warp was seen.
  - An inherited affinity mask does not confine the test. A cpuset does.
author: [The timekeeping.linux maintainers (!UNKNOWN)]
extends_documentation_fragment: timekeeping.linux.attributes
options:
  source:
    description:
      - What to read. V(tsc) is the raw counter; off x86 its verdict is V(inconclusive).
      - V(clock) is C(CLOCK_MONOTONIC) as programs see it, on every architecture.
    type: str
    choices: [tsc, clock]
    default: tsc
  duration:
    description:
      - The most seconds to spend, from 0.1 to 3600. The test ends within a second of it, even on a starved host.
      - More time only allows more retries for CPUs that gave too little evidence.
      - The default is 5 seconds, plus 0.15 for each CPU.
    type: float
  cpus:
    description:
      - The CPUs to test, as numbers or ranges such as V(0-3). The default is every online CPU.
      - Leaving one out rules out V(pass).
    type: list
    elements: raw
  include_isolated:
    description:
      - Also run on reserved CPUs, which delays what runs there by some milliseconds. Those are the CPUs of C(isolcpus)
        and C(nohz_full), and any that C(taskset) or C(CPUAffinity=) keeps from this process.
      - Without it they are left alone, even if O(cpus) names them.
    type: bool
    default: false
  native_code:
    description:
      - Whether the module may load the collection's compiled timing loops.
      - Without them the test cannot run, and the verdict is V(inconclusive).
    type: bool
    default: true
    version_added: 1.1.0
seealso:
  - module: timekeeping.linux.clocksource_facts
"""

EXAMPLES = r"""
- name: Test the TSC, and stop unless it passes
  timekeeping.linux.time_warp_test:
  register: warp
  failed_when: warp.verdict != 'pass'

- name: Test the clock that programs see, on isolated CPUs too
  timekeeping.linux.time_warp_test:
    source: clock
    include_isolated: true
"""

RETURN = r"""
verdict:
  description:
    - V(fail) if time stepped backwards. V(pass) if it did not, and every online CPU gave enough evidence.
    - Otherwise V(inconclusive).
  returned: success
  type: str
  choices: [pass, fail, inconclusive]
  sample: pass
reason:
  description: The verdict in words. For an inconclusive one, it says what to do.
  returned: success
  type: str
  sample: "No warp on CPUs 0-1: any two agree to within 81 ns."
warps:
  description: How often time stepped backwards, between two CPUs or on one.
  returned: success
  type: int
  sample: 0
max_warp_ns:
  description: The largest step backwards; 0 with none. Null if the counter is too broken to have a rate.
  returned: success
  type: float
  sample: 0.0
offset_bound_ns:
  description: The most that any two tested CPUs can differ. Null without the evidence for a bound.
  returned: success
  type: float
  sample: 80.9
handoffs:
  description: How many readings were passed on and compared.
  returned: success
  type: int
  sample: 19998
cpus_tested:
  description: The CPUs that gave enough evidence, or showed a warp.
  returned: success
  type: list
  elements: int
  sample: [0, 1]
cpus_untested:
  description: Every other online CPU. RV(reason) says why.
  returned: success
  type: list
  elements: int
  sample: []
cpus_reserved:
  description: Those of RV(cpus_untested) that were left alone since they are reserved.
  returned: success
  type: list
  elements: int
  version_added: 2.0.0
tsc_khz:
  description: With O(source=tsc), the TSC's frequency by the running clocksource. Otherwise null.
  returned: success
  type: float
  version_added: 1.1.0
  sample: 2599998.4
tsc_khz_error_ppm:
  description: The most that RV(tsc_khz) can be off, if the running clocksource is right.
  returned: success
  type: float
  version_added: 1.1.0
  sample: 2.1
warped_pairs:
  description: One entry for each CPU whose visits showed a warp.
  returned: success
  type: list
  elements: dict
  contains:
    cpu:
      description: The CPU that was visited.
      type: int
    peer:
      description: The CPU that all others were compared with. If every pair warps, this is the one to suspect.
      type: int
    warps:
      description: How often time stepped backwards.
      type: int
    max_warp_ns:
      description: The largest step backwards.
      type: float
    offset_ns:
      description: About how far the CPU is ahead of its peer, negative if behind. Null if the visits were slow.
      type: float
    drifting:
      description: Whether the offset changed during the test.
      type: bool
    runs_backwards:
      description: Those of the two CPUs that stepped backwards against themselves.
      type: list
      elements: int
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._limits import WARP_DURATION, require_between
from ..module_utils._measure.native import NativeLoader
from ..module_utils._measure.warp.schedule import run_warp_test
from ..module_utils._module import reporting_errors, skip_unless_linux
from ..module_utils._plain import plain

ARGUMENT_SPEC = {
    "source": {"type": "str", "choices": ["tsc", "clock"], "default": "tsc"},
    "duration": {"type": "float"},
    "cpus": {"type": "list", "elements": "raw"},
    "include_isolated": {"type": "bool", "default": False},
    "native_code": {"type": "bool", "default": True},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    skip_unless_linux(module)
    options = module.params
    with reporting_errors(module):
        require_between("duration", options["duration"], *WARP_DURATION)
        result = run_warp_test(
            options["source"],
            options["duration"],
            options["cpus"],
            options["include_isolated"],
            loader=NativeLoader(options["native_code"], lambda: module.tmpdir),
        )
    module.exit_json(changed=False, **plain(result))


if __name__ == "__main__":
    main()
