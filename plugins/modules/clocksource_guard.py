#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_guard
short_description: Keep checking a host's clock, with a systemd service
version_added: 1.1.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Installs C(/usr/local/bin/timekeeping) and C(timekeeping-guard.service), which starts early in each boot and checks
    the clock at each interval. It replaces the guard of an earlier release, and leaves that of a later one.
  - Installs C(timekeeping-clocksource.service) too, which keeps each boot off a TSC that the guard has proved wrong.
  - On a running host it starts the service, and fails unless a first round succeeds.
  - While the role's C(tsc=reliable) or C(tsc=nowatchdog) is persisted, it refuses to remove the guard or to make it
    only report, as C(tsc_unguarded).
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
    description:
      - V(absent) removes the units, the tool and the metrics file. A fallback keeps its record and the boot service.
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
  description: The guard's settings and its C(version) before the task, as in the facts, or V(null).
  returned: success
  type: dict
after:
  description: The same now. Its C(metrics) is V(null) if they go nowhere.
  returned: success
  type: dict
"""


from ansible.module_utils.basic import AnsibleModule

from ..module_utils._bundle.build import short_diff
from ..module_utils._change.services import change_guard
from ..module_utils._host.records import Guard
from ..module_utils._limits import OFFSET_LIMIT_S
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._plain import plain
from ..module_utils._root import Root
from ..module_utils._rules import effective_guard
from ..module_utils._units.guard_options import ONLY_REPORTS
from ..module_utils._units.guard_service import with_metrics_found
from ..module_utils._units.installed import newer_guard_warning, read_guard
from ..module_utils._units.systemd import require_image
from ..module_utils._version import VERSION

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


def ship_the_tool() -> None:
    """Is never called. Ansible ships each source that a module imports anywhere, and the tool is built from these."""
    from ..module_utils._tool import main as _tool  # noqa: F401  # pylint: disable=unused-import


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    with reporting_errors(module):
        root = require_image(Root(params["root"]), params["root"])
        before = read_guard(root)
        guard = None
        if params["state"] == "present":
            guard = with_metrics_found(root, Guard(**{name: params[name] for name in Guard._fields if name in params}))
        change = change_guard(root, guard, module.check_mode)
    after = guard and guard._replace(version=VERSION)
    newer_warning = guard and newer_guard_warning(before)
    if newer_warning:
        after = before  # a guard of a newer release is left as it is
        module.warn(newer_warning)
    elif guard and not guard.native_code:
        is_asked_to_act = guard.action != "report" or guard.switch
        if is_asked_to_act:
            module.warn(ONLY_REPORTS)
    module.exit_json(
        changed=change.changed,
        before=plain(before and effective_guard(before)),
        after=plain(after and effective_guard(after)),
        diff=[short_diff(file) for file in change.files],
    )


if __name__ == "__main__":
    main()
