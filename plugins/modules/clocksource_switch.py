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
  - It refuses a clocksource on which the time was proved wrong, while the kernel offers another. For the rest of the
    boot, the role's V(auto) does not override a clocksource that you name here.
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
code:
  description: Why it failed, such as V(unavailable), V(tsc_demoted), V(in_container), V(needs_root) or V(not_held).
  returned: failure
  type: str
refused:
  description: Whether the request was refused as unsafe on this host, so that nothing was tried.
  returned: failure
  type: bool
"""

from typing import Any, Dict, NamedTuple, Optional

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.host import Host
from ..module_utils._change.source import (
    gone_warning,
    note_named,
    select_or_restore,
    selection_of,
    still_offered,
    switch_diff,
)
from ..module_utils._change.watching import unwatched_warning
from ..module_utils._codes import Code
from ..module_utils._errors import TimekeepingError
from ..module_utils._host.machine import cpus_kept_from_services
from ..module_utils._limits import SETTLE, require_between
from ..module_utils._measure.native import NativeLoader
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._record.model import Selection, Setup
from ..module_utils._units.installed import read_guard

ARGUMENT_SPEC: ArgumentSpec = {
    "name": {"type": "str"},
    "settle": {"type": "float", "default": 1.5},
    "revert": {"type": "bool", "default": False},
}


class Switch(NamedTuple):
    changed: bool
    source: str
    note: Optional[str] = None


def switch(host: Host, params: Dict[str, Any], dry_run: bool) -> Switch:
    """Selects the named clocksource, or with `revert` the recorded earlier one, and returns what was done."""
    record = host.record()
    name = params["name"]
    if not params["revert"]:
        selection = selection_of(host, record, name, named=name)
        changed = name != host.current() and select_or_restore(host, selection, params["settle"], dry_run)
        return Switch(changed, name)
    if record.switched_from is None:
        return Switch(changed=False, source=host.current())
    wanted = Selection(record.switched_from)
    selection = still_offered(host, wanted)
    changed = select_or_restore(host, selection, params["settle"], dry_run)
    return Switch(changed, selection.choice.source, gone_warning(wanted, selection))


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    host = Host(NativeLoader(allowed=False))
    with reporting_errors(module):
        if params["revert"] == (params["name"] is not None):
            raise TimekeepingError("Give either name or revert: true.", Code.BAD_OPTION)
        require_between("settle", params["settle"], *SETTLE)
        before = host.current()
        # A dry run comes first, so that the lock is taken only if there is something to switch.
        done = switch(host, params, dry_run=True)
        if done.changed and not module.check_mode:
            with host.exclusively():
                done = switch(host, params, dry_run=False)
        elif params["name"] and not module.check_mode:
            note_named(host, params["name"])
        unwatched = None
        if done.changed and params["name"] == "tsc":
            setup = Setup(guard=read_guard(host.root))
            unwatched = unwatched_warning(setup, host.facts(), cpus_kept_from_services(host.root), host.front)
    for warning in filter(None, (done.note, unwatched)):
        module.warn(warning)
    module.exit_json(
        changed=done.changed,
        would_change=done.changed,
        note=done.note,
        before=before,
        after=done.source,
        diff=[switch_diff(before, done.source)] if done.changed else [],
    )


if __name__ == "__main__":
    main()
