#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_facts
short_description: Find out whether clock reads are fast and the time is right, why, and what to do
version_added: 1.0.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Reads the clocksource, the platform, the boot arguments and the kernel's log, proves which clock calls enter the
    kernel, times a read, and diagnoses the host.
  - Needs no privilege. Without root the kernel's log is often unreadable, and a finding says so.
  - Works as an entry of C(FACTS_MODULES). A host that is not Linux is skipped.
extends_documentation_fragment: timekeeping.linux.attributes
options:
  checks:
    description:
      - Also check that the time is right, in its order, its rate and its offset. That runs the warp test on
        CLOCK_MONOTONIC, and asks the time daemon and the hypervisor's clock. Unless chrony shows the rate, it also
        does what O(rate) does.
      - Without it, C(correctness.verdict) is never V(ok).
    type: bool
    default: false
    version_added: 1.1.0
  rate:
    description:
      - Measure the clock's rate against the hypervisor's PTP clock or the RTC. It takes 1 to 5 seconds.
    type: bool
    default: false
    version_added: 1.1.0
  max_offset:
    description: The seconds that the wall clock may be ahead or behind.
    type: float
    default: 1.0
    version_added: 2.0.0
  benchmark:
    description: Also time every clock call, as M(timekeeping.linux.vdso_benchmark) does by default.
    type: bool
    default: false
    version_added: 1.1.0
  native_code:
    description:
      - Whether the module may load the collection's compiled timing loops.
      - Without them the speed verdict, the paths and the rate are found as usual. C(read_ns) is V(null), the
        benchmark cannot run, and the warp test is inconclusive, so C(correctness.verdict) is never V(ok).
    type: bool
    default: true
    version_added: 1.1.0
notes:
  - Whatever could not be learned is V(null). Enumerations may gain values; messages are prose and may change.
seealso:
  - module: timekeeping.linux.clocksource_info
"""

EXAMPLES = r"""
- name: Diagnose the clock
  timekeeping.linux.clocksource_facts:

- name: Say what to do about a slow one
  ansible.builtin.debug:
    var: ansible_facts.clocksource.advice.summary
  when: ansible_facts.clocksource.verdict == 'slow'
"""

RETURN = r"""
check_mode:
  description: Whether the task ran in check mode. Unlike C(ansible_check_mode), it follows the keyword too.
  returned: success
  type: bool
benchmark:
  description: What M(timekeeping.linux.vdso_benchmark) returns.
  returned: with O(benchmark), if it could run
  type: dict
  version_added: 1.1.0
benchmark_error:
  description: Why the benchmark could not run. The facts stand.
  returned: with O(benchmark), if it could not run
  type: str
  version_added: 1.1.0
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    ansible_clocksource:
      description: Read it as C(ansible_facts.clocksource).
      type: dict
      contains:
        gathered_at:
          description: When these facts were gathered, in UTC by the host's clock, as in V(2026-01-15T09:30:00Z).
          type: str
        boot_id:
          description: The kernel's id of this boot.
          type: str
        current:
          description: The running clocksource.
          type: str
        available:
          description: The clocksources that the kernel lists, best rating first.
          type: list
          elements: str
        at_boot:
          description: What this boot's command line and the ratings choose.
          type: str
        boot_args:
          description: This boot's kernel arguments that bear on timekeeping.
          type: list
          elements: str
        boot_service:
          description: The clocksource that this collection's systemd unit selects, if it is enabled.
          type: str
        guard:
          description:
            - The guard's C(interval), C(action), C(switch), C(metrics), C(native_code) and C(max_offset), or V(null)
              if none is enabled. C(version) is the release that it is from.
            - C(lasting) is false for a guard that release 2.0.0 installed for one boot.
          type: dict
        persisted:
          description:
            - What the role last persisted, as C(target), C(method), C(add) and C(remove).
            - C(this_boot) is true until the next reboot.
          type: dict
        pending:
          description:
            - A change that the role has begun and not yet verified, or V(null).
            - It has an C(id), the C(target), and C(drained), which is true if a reboot hook may have run.
          type: dict
        fallback:
          description: The C(code), C(reason) and time (C(at)) of the fault for which the host left tsc, or V(null).
          type: dict
        correctness:
          description:
            - C(order), C(rate) and C(offset) are each V(ok), V(wrong) or V(unknown). C(order_evidence),
              C(rate_evidence) and C(offset_evidence) say what was shown, or how to find out.
            - C(verdict) is V(ok) if all three are, V(wrong) if any is, and else V(unknown). C(evidence) says why.
            - C(code) is the finding that makes it wrong, and C(proved) says whether a warp or a rate was measured live.
            - C(rate_corrected) says whether the time daemon cancels a wrong rate. C(held_back) says why a wrong rate
              causes no fallback, and is V(corrected), V(sources_agree), V(may_be_slewing), V(runs_guests) or V(null).
            - C(offset_s) is how far the clock is ahead of C(offset_source), give or take C(offset_error_s).
              C(offset_references) has each reference's vote on the limit C(max_offset_s). C(daemon) is the time daemon.
            - C(daemon_fault) says why that daemon keeps no time. It is V(no_source), V(no_answer), V(servers_disagree),
              V(server_without_time), V(another_setter), V(unknown) or V(null).
            - C(warp_test) is as M(timekeeping.linux.time_warp_test) returns it.
            - C(rate_ppm) is how much too fast the counter runs by C(rate_source), give or take C(rate_error_ppm).
            - C(synchronized) is the kernel's NTP status, and C(steal_percent) the CPU time stolen since the boot.
          type: dict
        read_ns:
          description: The cost of one CLOCK_MONOTONIC read.
          type: float
        platform:
          description:
            - C(architecture), C(kernel), the booleans C(container) and C(runs_guests), and the counts C(cpus)
              and C(cpus_offline).
            - C(hypervisor) is V(kvm), V(xen), V(hyperv), V(vmware), V(other) or V(none).
            - In a Kubernetes pod, C(node) is the name of its node, or empty if that is not given. Otherwise null.
          type: dict
        tsc:
          description:
            - C(state) is V(in_use), V(available), V(demoted), V(absent) or V(not_applicable).
            - C(invariant), C(trusted) and C(xen_hvm) are booleans; C(flags) lists the CPU's TSC flags.
            - C(watchdog) says whether the kernel's watchdog checks this TSC. On most modern servers it does not.
            - C(watched_by) is V(kernel), V(guard) or V(nobody). It is V(null) off tsc, and where that is not known.
            - C(khz) is the frequency that the kernel logged for it.
            - C(demotion_cause) is V(stall), V(false_alarm), V(wrong_frequency), V(fault) or V(unknown), and V(null)
              unless the kernel marked the TSC unstable.
          type: dict
        vdso:
          description:
            - C(mapped), the exported C(symbols), and the C(method) of proof, V(seccomp), V(timing) or V(none).
            - C(paths) gives V(vdso), V(syscall) or V(unsupported) for each call.
          type: dict
        kernel_log:
          description:
            - Its C(source), whether it is C(readable), and whether it is C(complete) from the start of this boot.
            - C(events) holds the first five lines of each kind, as C(kind) and C(line). The kinds are V(out_of_sync),
              V(watchdog), V(other_cause), V(erratum), V(skipped_check), V(repaired) and V(time_jumped).
          type: dict
        managed_by:
          description: Other tools that set the clocksource here, of V(tuned), V(rpk), V(perftune) and V(eks).
          type: list
          elements: str
        verdict:
          description: Whether reads are V(fast), V(slow) or V(unknown).
          type: str
        evidence:
          description: The reason for the verdict, in a sentence.
          type: str
        findings:
          description:
            - Each has a C(code), a C(severity) (V(info), V(warning) or V(critical)) and a C(message).
            - The one behind the advice comes first.
          type: list
          elements: dict
        advice:
          description:
            - C(action) is V(none), V(switch), V(persist), V(reboot), V(boot_args), V(platform), V(measure),
              V(verify), V(synchronize) to set the wall clock, or V(fall_back) to switch away from a TSC that is wrong.
            - C(target) is the clocksource to move to, C(code) the finding behind it, and C(summary) the next step.
            - C(fixable) says whether the role would act with C(clocksource_name=auto).
            - C(settings) has the role's variables for that step, without their prefix, or is V(null) if the role
              cannot take it.
            - C(also) is V(null), or more advice of this form. A host can have one for its time and one for its reads.
            - C(command) is V(null), or for a saved host a shell line whose output would supply what is missing.
          type: dict
"""

import time

from ansible.module_utils.basic import AnsibleModule

STARTED = time.time()

from ..module_utils._collector import pause_collector, resuming_collector

pause_collector(__name__)

from ..module_utils._diagnosis.facts import published
from ..module_utils._limits import MAX_OFFSET, OFFSET_LIMIT_S, require_between
from ..module_utils._measure.calls import CALL_NAMES
from ..module_utils._measure.native import NativeLoader
from ..module_utils._module import ArgumentSpec, reporting_errors, skip_unless_linux
from ..module_utils._observe.live import LiveHost

ARGUMENT_SPEC: ArgumentSpec = {
    **{name: {"type": "bool", "default": False} for name in ("checks", "rate", "benchmark")},
    "max_offset": {"type": "float", "default": OFFSET_LIMIT_S},
    "native_code": {"type": "bool", "default": True},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    skip_unless_linux(module)
    options = module.params
    host = LiveHost(NativeLoader(options["native_code"], lambda: module.tmpdir))
    host.max_offset_s = options["max_offset"]
    with reporting_errors(module):
        require_between("max_offset", options["max_offset"], *MAX_OFFSET)
        facts = host.diagnose(host.examine(warp_options={} if options["checks"] else None, rate=options["rate"]))
        timings = host.instruments.benchmark(CALL_NAMES) if options["benchmark"] else {}
    module.exit_json(
        changed=False,
        check_mode=module.check_mode,
        ansible_facts={"ansible_clocksource": published(facts)},
        wall_clock=[STARTED, time.time()],  # the action compares these with the controller's clock, and drops them
        **timings,
    )


if __name__ == "__main__":
    with resuming_collector():
        main()
