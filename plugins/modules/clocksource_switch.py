#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_switch
short_description: Switch the running clocksource, and check that the kernel kept it
version_added: 1.0.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Validates the name, records how to undo the switch, writes to sysfs, waits, reads back, and restores the old
    source if the kernel did not keep the new one.
  - It does not test the TSC. Use the role C(timekeeping.linux.clocksource), or run
    M(timekeeping.linux.time_warp_test) first.
  - Needs root, and refuses in a container. The switch and its record, under C(/run/timekeeping), end with the boot.
extends_documentation_fragment: timekeeping.linux.attributes.changes
options:
  name:
    description: The clocksource to switch to. Give this or O(revert).
    type: str
  settle:
    description: The seconds for which the switch must hold, from 0 to 600. The kernel's watchdog checks every 0.5 s.
    type: float
    default: 1.5
  revert:
    description:
      - Return to the clocksource that ran before this boot's first switch, leaving no override that was not
        there before.
      - With no record, nothing changes.
    type: bool
    default: false
  across_reboots:
    description:
      - With O(revert), return to the clocksource in the record of M(timekeeping.linux.clocksource_record) if there
        is one, and delete that record.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Switch to tsc
  timekeeping.linux.clocksource_switch:
    name: tsc
  become: true

- name: Go back
  timekeeping.linux.clocksource_switch:
    revert: true
  become: true
"""

RETURN = r"""
before:
  description: The clocksource that ran before the task.
  returned: success
  type: str
  sample: hpet
after:
  description: The clocksource that runs now, or in check mode would.
  returned: success
  type: str
  sample: tsc
would_change:
  description: The same as C(changed), for a task whose C(changed_when) overwrites that.
  returned: success
  type: bool
note:
  description: Why RV(after) is not the clocksource on record, or V(null).
  returned: success
  type: str
undone_this_boot:
  description: Whether O(across_reboots) has undone a persisted clocksource since the last reboot.
  returned: success
  type: bool
code:
  description: Why it failed, such as V(unavailable), V(tsc_demoted), V(in_container), V(needs_root) or V(not_held).
  returned: failure
  type: str
refused:
  description: Whether the request was refused as unsafe on this host, so that nothing was tried.
  returned: failure
  type: bool
"""

from typing import Any, Dict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._diagnosis.facts import diagnose
from ..module_utils._errors import TimekeepingError
from ..module_utils._host.live import observe_live
from ..module_utils._host.undo_records import UNDONE_MARK
from ..module_utils._limits import SETTLE, require_between
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._root import Root
from ..module_utils._storage.lock import locked
from ..module_utils._switching.kernel import Kernel
from ..module_utils._switching.switch import SwitchResult, revert, switch

ARGUMENT_SPEC: ArgumentSpec = {
    "name": {"type": "str"},
    "settle": {"type": "float", "default": 1.5},
    "revert": {"type": "bool", "default": False},
    "across_reboots": {"type": "bool", "default": False},
}


def run(params: Dict[str, Any], dry_run: bool) -> SwitchResult:
    if params["revert"] == (params["name"] is not None):
        raise TimekeepingError("Give either name or revert: true.", "bad_option")
    if params["across_reboots"] and not params["revert"]:
        raise TimekeepingError("across_reboots needs revert: true. To persist a switch, use the role.", "bad_option")
    require_between("settle", params["settle"], *SETTLE)
    kernel = Kernel(Root())
    with locked("/run"):
        if params["revert"]:
            return revert(kernel, params["settle"], dry_run, params["across_reboots"])
        return switch(kernel, params["name"], params["settle"], dry_run, lambda: diagnose(observe_live(None)))


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with reporting_errors(module):
        change = run(module.params, module.check_mode)
    if change.warning:
        module.warn(change.warning)
    diff = {
        "before_header": "current_clocksource",
        "after_header": "current_clocksource",
        "before": f"{change.before}\n",
        "after": f"{change.after}\n",
    }
    module.exit_json(
        changed=change.changed,
        would_change=change.changed,
        note=change.warning,
        undone_this_boot=Root().exists(UNDONE_MARK),
        before=change.before,
        after=change.after,
        diff=[diff] if change.changed else [],
    )


if __name__ == "__main__":
    main()
