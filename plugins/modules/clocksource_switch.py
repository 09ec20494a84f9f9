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
      - With no record, nothing changes. It refuses a clocksource on which the time was proved wrong.
    type: bool
    default: false
  across_reboots:
    description:
      - With O(revert), return to the clocksource that ran before the role first persisted one, and forget what it
        persisted. The boot files stay as they are.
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

from typing import Any, Dict, Optional, Tuple

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change import recording
from ..module_utils._change.host import Host
from ..module_utils._change.source import (
    gone_warning,
    require_not_wrong,
    select_or_restore,
    selection_of,
    still_offered,
    switch_diff,
)
from ..module_utils._errors import TimekeepingError
from ..module_utils._host.change_record import Selection
from ..module_utils._limits import SETTLE, require_between
from ..module_utils._measure.native import NativeLoader
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._root import Root

ARGUMENT_SPEC: ArgumentSpec = {
    "name": {"type": "str"},
    "settle": {"type": "float", "default": 1.5},
    "revert": {"type": "bool", "default": False},
    "across_reboots": {"type": "bool", "default": False},
}


def switch(host: Host, params: Dict[str, Any], dry_run: bool) -> Tuple[bool, str, Optional[str]]:
    """Returns whether it changes anything, the source that it ends on, and a warning."""
    record, warning = host.record(), None
    persisted = record.persisted if params["across_reboots"] else None
    origin = persisted.origin if persisted else record.switched_from
    if not params["revert"]:
        named = params["name"] if record.named else None
        selection = selection_of(host, record, params["name"], named)
    elif origin is None:
        return False, host.current(), None
    else:
        selection = still_offered(host, Selection(origin))
        warning = gone_warning(Selection(origin), selection)
        require_not_wrong(record, selection.choice.source)
    changed = select_or_restore(host, selection, params["settle"], dry_run)
    if persisted and not dry_run:
        recording.update(host.root, persisted=None, undone=True)
    return changed or bool(persisted), selection.choice.source, warning


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    params, host = module.params, Host(Root(), NativeLoader(allowed=False))
    with reporting_errors(module):
        if params["revert"] == (params["name"] is not None):
            raise TimekeepingError("Give either name or revert: true.", "bad_option")
        if params["across_reboots"] and not params["revert"]:
            raise TimekeepingError(
                "across_reboots needs revert: true. To persist a switch, use the role.", "bad_option"
            )
        require_between("settle", params["settle"], *SETTLE)
        before = host.current()
        changed, after, warning = switch(host, params, dry_run=True)
        if changed and not module.check_mode:
            with host.exclusively():
                changed, after, warning = switch(host, params, dry_run=False)
        undone = host.record().undone
    if warning:
        module.warn(warning)
    module.exit_json(
        changed=changed,
        would_change=changed,
        note=warning,
        undone_this_boot=undone,
        before=before,
        after=after,
        diff=[switch_diff(before, after)] if changed else [],
    )


if __name__ == "__main__":
    main()
