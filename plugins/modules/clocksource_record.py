#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_record
short_description: Record what is about to be persisted, and the clocksource that ran before
version_added: 1.0.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Keeps C(/var/lib/timekeeping/clocksource.json). The role writes it before it persists a clocksource, so that undo
    can return to the old clocksource after a reboot, and so that later runs know that a reboot is due.
  - The clocksource that ran before the first change is kept when the rest is updated. It changes nothing else.
extends_documentation_fragment: timekeeping.linux.attributes.changes
options:
  target:
    description: The clocksource being persisted. Needed with O(state=present).
    type: str
  method:
    description: How it is persisted.
    type: str
    choices: [bootloader, service]
    default: bootloader
  add:
    description: The kernel arguments being added.
    type: list
    elements: str
    default: []
  remove:
    description: The kernel arguments being removed.
    type: list
    elements: str
    default: []
  boot_id:
    description: The boot during which it was persisted, to put an earlier record back. The default is this boot.
    type: str
    version_added: 1.1.0
  state:
    description: Whether the record exists.
    type: str
    choices: [present, absent]
    default: present
seealso:
  - module: timekeeping.linux.clocksource_switch
"""

EXAMPLES = r"""
- name: Record the running clocksource before editing the boot arguments
  timekeeping.linux.clocksource_record:
    target: tsc
    add: [clocksource=tsc]
  become: true
"""

RETURN = r"""
before:
  description: The record before the task, or V(null).
  returned: success
  type: dict
after:
  description: The record now, or V(null).
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._root import Root
from ..module_utils._switching.kernel import Kernel
from ..module_utils._switching.persist_record import forget, remember

ARGUMENT_SPEC: ArgumentSpec = {
    "target": {"type": "str"},
    "method": {"type": "str", "choices": ["bootloader", "service"], "default": "bootloader"},
    "add": {"type": "list", "elements": "str", "default": []},
    "remove": {"type": "list", "elements": "str", "default": []},
    "boot_id": {"type": "str"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec=ARGUMENT_SPEC, required_if=[("state", "present", ["target"])], supports_check_mode=True
    )
    params, kernel, dry_run = module.params, Kernel(Root()), module.check_mode
    with reporting_errors(module):
        if params["state"] == "absent":
            change = forget(kernel, dry_run)
        else:
            change = remember(
                kernel, params["target"], params["method"], params["add"], params["remove"], dry_run, params["boot_id"]
            )
    diff = {"before": change.before or {}, "after": change.after or {}}
    module.exit_json(changed=change.before != change.after, before=change.before, after=change.after, diff=diff)


if __name__ == "__main__":
    main()
