#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_facts
short_description: Find out whether clock reads are fast, why, and what to do
version_added: 1.0.0
author: [The timekeeping.linux maintainers]
description:
  - Reads the clocksource, the platform, the boot arguments and the kernel's log, proves which clock calls enter the
    kernel, times a read, and diagnoses the host.
  - Needs no privilege. Without root the kernel's log is often unreadable, and a finding says so.
  - Works as an entry of C(FACTS_MODULES). A host that is not Linux is skipped.
extends_documentation_fragment: timekeeping.linux.attributes
options:
  ignore_pending:
    description: Diagnose the host as if no change were waiting to be verified. The role does so during its own change.
    type: bool
    default: false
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
          description: The sources that the kernel lists, best rating first.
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
          description: The source that this collection's systemd unit selects, if it is enabled.
          type: str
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
        read_ns:
          description: The cost of one CLOCK_MONOTONIC read.
          type: float
        platform:
          description:
            - C(architecture), C(kernel), C(container) (a boolean), and the counts C(cpus) and C(cpus_offline).
            - C(hypervisor) is V(kvm), V(xen), V(hyperv), V(vmware), V(other) or V(none).
          type: dict
        tsc:
          description:
            - C(state) is V(in_use), V(available), V(demoted), V(absent) or V(not_applicable).
            - C(invariant), C(trusted) and C(xen_hvm) are booleans; C(flags) lists the CPU's TSC flags.
            - C(watchdog) says whether the kernel's watchdog checks this TSC. On most modern servers it does not.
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
              V(watchdog), V(other_cause), V(erratum), V(skipped_check) and V(repaired).
          type: dict
        managed_by:
          description: Other tools that set the source here, of V(tuned), V(rpk) and V(perftune).
          type: list
          elements: str
        verdict:
          description: V(fast), V(slow) or V(unknown).
          type: str
        evidence:
          description: The verdict's grounds, in a sentence.
          type: str
        findings:
          description:
            - Each has a C(code), a C(severity) (V(info), V(warning) or V(critical)) and a C(message).
            - The one behind the advice comes first.
          type: list
          elements: dict
        advice:
          description:
            - C(action) is V(none), V(switch), V(persist), V(reboot), V(boot_args), V(platform), V(measure) or
              V(verify).
            - C(target) is the source to move to, C(code) the finding behind it, and C(summary) the next step.
            - C(fixable) says whether the role would act with C(clocksource_name=auto).
          type: dict
"""

import gc
import sys

from ansible.module_utils.basic import AnsibleModule

# Collecting garbage during the imports, which a target compiles on every run, frees nothing.
PAUSES_COLLECTOR = __name__ == "__main__" and gc.isenabled()
if PAUSES_COLLECTOR:
    gc.disable()

from ..module_utils._diagnosis.facts import diagnose
from ..module_utils._host.live import observe_live
from ..module_utils._measure.probe import probe_clock
from ..module_utils._module import ArgumentSpec, reporting_errors, skip_unless_linux

ARGUMENT_SPEC: ArgumentSpec = {"ignore_pending": {"type": "bool", "default": False}}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    skip_unless_linux(module)
    with reporting_errors(module):
        seen = observe_live(probe_clock(lambda: module.tmpdir))
        facts = diagnose(seen._replace(pending=None) if module.params["ignore_pending"] else seen)
    module.exit_json(changed=False, check_mode=module.check_mode, ansible_facts={"ansible_clocksource": facts})


def resume_collector() -> None:
    # Freezing, from Python 3.7, spares the last collection, which after a fork faults on every page. But Mitogen
    # runs further modules in this process, and would never get that memory back.
    if hasattr(gc, "freeze") and "mitogen" not in sys.modules:
        gc.freeze()
    gc.enable()


if __name__ == "__main__":
    try:
        main()
    finally:
        if PAUSES_COLLECTOR:
            resume_collector()
