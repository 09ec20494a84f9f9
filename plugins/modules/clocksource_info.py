#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_info
short_description: Diagnose the clock of a sosreport or a mounted host
version_added: 1.0.0
author: [The timekeeping.linux maintainers]
description:
  - Gives the record of M(timekeeping.linux.clocksource_facts) from saved files.
  - Sets no fact, and takes nothing from the machine that it runs on. Nothing is proved or timed, so more verdicts
    are V(unknown).
extends_documentation_fragment: timekeeping.linux.attributes
options:
  root:
    description: The directory that holds the host's C(proc), C(sys) and C(etc). No symlink is followed out of it.
    type: path
    required: true
  kernel_log:
    description:
      - A log saved from C(dmesg), C(dmesg -T), C(journalctl -k) or syslog, oldest line first, of any size, plain
        or gzipped. Only its last boot counts.
      - A relative name is looked for under O(root) first.
      - Without it, C(sos_commands/kernel/dmesg) is read, else C(var/log/dmesg), which ends where the boot did.
    type: path
"""

EXAMPLES = r"""
- name: Diagnose a customer's host
  timekeeping.linux.clocksource_info:
    root: /var/tmp/sosreport-db7
  register: saved

- name: Show the findings
  ansible.builtin.debug:
    var: saved.clocksource.findings
"""

RETURN = r"""
clocksource:
  description: The record that M(timekeeping.linux.clocksource_facts) documents.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._diagnosis.facts import diagnose
from ..module_utils._host.saved import observe_saved
from ..module_utils._module import ArgumentSpec, reporting_errors

ARGUMENT_SPEC: ArgumentSpec = {
    "root": {"type": "path", "required": True},
    "kernel_log": {"type": "path"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with reporting_errors(module):
        record = diagnose(observe_saved(module.params["root"], module.params["kernel_log"]))
    module.exit_json(changed=False, clocksource=record)


if __name__ == "__main__":
    main()
