#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_guard
short_description: Keep checking a host's clock, with a systemd timer
version_added: 1.1.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Installs C(/usr/local/bin/timekeeping) and C(timekeeping-guard.timer), which runs the correctness checks at boot
    and then at each interval.
  - On a running host it starts the timer, and fails unless a first round succeeds.
  - The guard never edits boot files, never acts on an inconclusive test, and never returns to tsc by itself.
extends_documentation_fragment: timekeeping.linux.attributes.changes
options:
  interval:
    description: The seconds between rounds, from 5 to 86400.
    type: int
    default: 60
  action:
    description:
      - On a TSC that is proved wrong, V(fall_back) moves to the best clocksource that passes. V(report) only logs.
    type: str
    choices: [fall_back, report]
    default: fall_back
  switch:
    description:
      - From the next boot on, make the switch that the role would with C(clocksource_name=auto), after the warp test.
    type: bool
    default: false
  metrics:
    description: A file that ends in C(.prom), in the directory of node_exporter's textfile collector.
    type: path
  native_code:
    description:
      - Whether the guard may load the collection's compiled timing loops.
      - Without them it cannot run the warp test. It then only reports, whatever O(action) and O(switch) say.
    type: bool
    default: true
  state:
    description: V(absent) removes the units, the tool and the metrics file. The record of a fallback stays.
    type: str
    choices: [present, absent]
    default: present
  root:
    description: An image being built, to install the guard under. No symlink is followed out of it.
    type: path
    default: /
seealso:
  - module: timekeeping.linux.clocksource_tool
"""

EXAMPLES = r"""
- name: Bake an image that picks its clocksource wherever it boots
  timekeeping.linux.clocksource_guard:
    switch: true
    metrics: /var/lib/prometheus/node-exporter/timekeeping.prom
    root: /mnt/image
  become: true
"""

RETURN = r"""
before:
  description: The guard's C(interval), C(action), C(switch), C(metrics) and C(native_code) before the task, or V(null).
  returned: success
  type: dict
after:
  description: The same now.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._guard.install import install_guard, remove_guard
from ..module_utils._guard.settings import ONLY_REPORTS, effective_settings
from ..module_utils._host.records import Guard
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._plain import plain
from ..module_utils._root import Root
from ..module_utils._switching.units import require_image
from ..module_utils._tool.install import short_diff

ARGUMENT_SPEC: ArgumentSpec = {
    "interval": {"type": "int", "default": 60},
    "action": {"type": "str", "choices": ["fall_back", "report"], "default": "fall_back"},
    "switch": {"type": "bool", "default": False},
    "metrics": {"type": "path"},
    "native_code": {"type": "bool", "default": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "root": {"type": "path", "default": "/"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    with reporting_errors(module):
        root = require_image(Root(params["root"]), params["root"])
        if params["state"] == "absent":
            change = remove_guard(root, module.check_mode)
        else:
            asked = Guard._make(params[name] for name in Guard._fields)._replace(metrics=params["metrics"] or None)
            guard = effective_settings(asked)
            if guard != asked:
                module.warn(ONLY_REPORTS)
            change = install_guard(root, guard, module.check_mode)
    diff = [short_diff(file) for file in change.files]
    module.exit_json(changed=change.changed, before=plain(change.before), after=plain(change.after), diff=diff)


if __name__ == "__main__":
    main()
