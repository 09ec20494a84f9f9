#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_service
short_description: Select a clocksource early in each boot, with a systemd unit
version_added: 1.0.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Installs and enables C(timekeeping-clocksource.service). At boot it switches only if the kernel offers the
    clocksource, and logs what it did. It does not run now, and it does not test the TSC.
  - After a fallback from wrong time it selects the fallback's clocksource instead. So with O(state=absent) the unit
    stays, with no clocksource of its own, while the host has a guard or such a record.
  - For hosts with no bootloader to edit, and for one image that boots on several platforms.
extends_documentation_fragment: timekeeping.linux.attributes.changes
options:
  name:
    description: The clocksource to select. Needed with O(state=present).
    type: str
  state:
    description: Whether the unit is installed and enabled.
    type: str
    choices: [present, absent]
    default: present
  root:
    description: An image being built, to install the unit under. No symlink is followed out of it.
    type: path
    default: /
"""

EXAMPLES = r"""
- name: Bake the unit into an image
  timekeeping.linux.clocksource_service:
    name: tsc
    root: /mnt/image
  become: true
"""

RETURN = r"""
before:
  description: The clocksource that the unit selected before the task, or V(null).
  returned: success
  type: str
after:
  description: The clocksource that it selects now, or V(null).
  returned: success
  type: str
would_change:
  description: The same as C(changed), for a task whose C(changed_when) overwrites that.
  returned: success
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.services import change_boot_service, overruled_warning
from ..module_utils._host.source_names import misspelling_warning, require_source_name
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._root import Root
from ..module_utils._units.installed import unit_setting
from ..module_utils._units.systemd import require_image

ARGUMENT_SPEC: ArgumentSpec = {
    "name": {"type": "str"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "root": {"type": "path", "default": "/"},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec=ARGUMENT_SPEC, required_if=[("state", "present", ["name"])], supports_check_mode=True
    )
    params = module.params
    with reporting_errors(module):
        root = require_image(Root(params["root"]), params["root"])
        # None removes the service, so a null name becomes "", which is refused below.
        name = (params["name"] or "") if params["state"] == "present" else None
        if name is not None:
            require_source_name(name)
        before = unit_setting(root) or None
        files = change_boot_service(root, name, module.check_mode)
        warnings = [misspelling_warning(root, name), overruled_warning(root, name)] if name else []
    for warning in filter(None, warnings):
        module.warn(warning)
    diff = [file.diff() for file in files]
    module.exit_json(changed=bool(diff), would_change=bool(diff), before=before, after=name, diff=diff)


if __name__ == "__main__":
    main()
