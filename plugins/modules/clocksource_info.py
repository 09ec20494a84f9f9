#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_info
short_description: Diagnose the clock of a sosreport, a mounted host or a kernel log
version_added: 1.0.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Gives the record of M(timekeeping.linux.clocksource_facts) from saved files.
  - Sets no fact, and takes nothing from the machine that it runs on. Nothing is proved or timed, so more verdicts
    are V(unknown).
extends_documentation_fragment: timekeeping.linux.attributes
options:
  root:
    description:
      - The directory that holds the host's C(proc), C(sys) and C(etc). No symlink is followed out of it.
      - Or a sosreport or SUSE supportconfig, packed with tar (xz, gz, bz2) or zip, of up to 16 GiB unpacked.
      - Or a folder or archive with logs at its top, such as a copy of C(/var/log).
      - Give this, O(kernel_log), or both.
    type: path
  kernel_log:
    description:
      - A log saved from C(dmesg), C(journalctl), syslog or a console, or a supportconfig's C(boot.txt). It may be
        packed (gz, xz, bz2), and hold up to 2 GiB unpacked. Its last boot is diagnosed.
      - It may be an excerpt, and hold the pasted output of commands such as C(chronyc tracking).
      - A relative name is looked for under O(root) first.
      - Without it, all the logs under O(root) are read.
    type: path
"""

EXAMPLES = r"""
- name: Diagnose a customer's host
  timekeeping.linux.clocksource_info:
    root: /var/tmp/sosreport-db7.tar.xz
  register: saved

- name: Diagnose a host of which there is only a log
  timekeeping.linux.clocksource_info:
    kernel_log: /var/tmp/dmesg.txt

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

from ..module_utils._diagnosis.facts import diagnose, published
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._saved.observe import observe_saved

ARGUMENT_SPEC: ArgumentSpec = {
    "root": {"type": "path"},
    "kernel_log": {"type": "path"},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec=ARGUMENT_SPEC, required_one_of=[("root", "kernel_log")], supports_check_mode=True
    )
    with reporting_errors(module):
        facts = diagnose(observe_saved(module.params["root"], module.params["kernel_log"]))
    module.exit_json(changed=False, clocksource=published(facts))


if __name__ == "__main__":
    main()
