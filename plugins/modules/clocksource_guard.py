#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_guard
short_description: Keep checking a host's clock, with a systemd service
version_added: 1.1.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Installs C(/usr/local/bin/timekeeping) and C(timekeeping-guard.service), which starts early in each boot and checks
    the clock at each interval. It replaces the timer of version 1.1.0.
  - Installs C(timekeeping-clocksource.service) too, which keeps each boot off a TSC that the guard has proved wrong.
  - On a running host it starts the service, and fails unless a first round succeeds.
  - The guard never edits boot files, never acts on an inconclusive test, and never returns to tsc by itself.
extends_documentation_fragment: timekeeping.linux.attributes.changes
options:
  interval:
    description: The seconds between rounds, from 5 to 86400.
    type: int
    default: 5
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
    description:
      - A file that ends in C(.prom), in the directory of node_exporter's textfile collector. Empty means none.
      - V(auto) takes that directory from the configuration of the host's node_exporter, if it has one.
    type: path
    default: auto
  native_code:
    description:
      - Whether the guard may load the collection's compiled timing loops.
      - Without them it cannot run the warp test. It then only reports, whatever O(action) and O(switch) say.
    type: bool
    default: true
  max_offset:
    description: The seconds that the wall clock may be ahead or behind before the guard reports it.
    type: float
    default: 1.0
    version_added: 2.0.0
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
  description: The same now. Its C(metrics) is V(null) if they go nowhere.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.boot_unit import set_boot_unit, unit_for, unit_setting
from ..module_utils._change.guard_setup import set_guard, with_metrics_found
from ..module_utils._change.settings import ONLY_REPORTS, effective_guard
from ..module_utils._change.systemd import require_image
from ..module_utils._host.records import Guard
from ..module_utils._host.units import read_guard
from ..module_utils._limits import OFFSET_LIMIT_S
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._plain import plain
from ..module_utils._root import Root
from ..module_utils._tool import main as _shipped  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._tool.build import short_diff

ARGUMENT_SPEC: ArgumentSpec = {
    "interval": {"type": "int", "default": 5},
    "action": {"type": "str", "choices": ["fall_back", "report"], "default": "fall_back"},
    "switch": {"type": "bool", "default": False},
    "metrics": {"type": "path", "default": "auto"},
    "native_code": {"type": "bool", "default": True},
    "max_offset": {"type": "float", "default": OFFSET_LIMIT_S},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "root": {"type": "path", "default": "/"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    with reporting_errors(module):
        root = require_image(Root(params["root"]), params["root"])
        before, guard = read_guard(root), None
        if params["state"] == "present":
            given = Guard(**{name: params[name] for name in Guard._fields if name in params})
            asked = with_metrics_found(root, given._replace(metrics=given.metrics or None))
            guard = effective_guard(asked)
            if guard != asked:
                module.warn(ONLY_REPORTS)
        change = set_guard(root, guard, dry_run=True)  # it refuses before any file is written
        files = set_boot_unit(root, unit_for(root, unit_setting(root), guard), module.check_mode)
        if not module.check_mode:
            change = set_guard(root, guard, dry_run=False)
    diff = [short_diff(file) for file in (*files, *change.files)]
    module.exit_json(changed=change.changed or bool(files), before=plain(before), after=plain(guard), diff=diff)


if __name__ == "__main__":
    main()
