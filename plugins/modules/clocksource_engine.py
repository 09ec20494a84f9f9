#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)
"""Runs the engine on the host, for the action plugin of the same name."""

DOCUMENTATION = r"""
module: clocksource_engine
short_description: Private, one phase of the clocksource role on one host
version_added: 1.1.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - For this collection's role and playbooks only. It can change in any release.
  - It plans, applies and verifies a change, and stops wherever Ansible must run a hook or reboot the host.
extends_documentation_fragment: timekeeping.linux.attributes.changes
options:
  phase:
    description: The phase to run. It continues from the result that is registered as C(__clocksource_run).
    type: str
    required: true
    choices: [plan, change, prepared, rebooted, undrained, healthy, failed, soaked, lost]
  rollout:
    description: Whether the host is part of a rollout. Only the phases V(plan) and V(change) read it.
    type: bool
    default: false
  admitted:
    description: Whether the rollout allows this host to be changed.
    type: bool
    default: true
  run:
    description: The settings, the approval and the progress so far. The action plugin fills it in.
    type: dict
"""

EXAMPLES = r"""
- name: Use the role, which runs every phase
  ansible.builtin.include_role:
    name: timekeeping.linux.clocksource
"""

RETURN = ""

import signal
from contextlib import suppress

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._collector import pause_collector, resuming_collector

pause_collector(__name__)

from ..module_utils._change.engine import Engine
from ..module_utils._change.host import Host
from ..module_utils._change.phases import ARGUMENT_SPEC, Run
from ..module_utils._diagnosis.facts import published
from ..module_utils._display.text import printable_diff
from ..module_utils._measure.native import NativeLoader
from ..module_utils._module import reporting_errors, skip_unless_linux
from ..module_utils._plain import plain
from ..module_utils._storage.record import typed


def ship_the_tool() -> None:
    """Is never called. Ansible ships each source that a module imports anywhere, and the tool is built from these."""
    from ..module_utils._tool import main as _tool  # noqa: F401  # pylint: disable=unused-import


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    skip_unless_linux(module)
    with suppress(ValueError):  # Mitogen runs a module in a thread
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a lost connection must not end the change halfway
    run = typed(Run, module.params["run"])
    host = Host(NativeLoader(run.settings.native_code, lambda: module.tmpdir))
    engine = Engine(host, run.settings, module.check_mode, module.params["rollout"], run.approval)
    with reporting_errors(module):
        progress = engine.proceed(run.progress, run.hook_error, run.reboot_error) if run.progress else engine.run()
    facts = {"ansible_facts": {"ansible_clocksource": published(host.latest_facts)}} if host.latest_facts else {}
    diff = [printable_diff(file) for file in engine.diff]
    module.exit_json(changed=engine.began, diff=diff, progress=plain(progress), **facts)


if __name__ == "__main__":
    with resuming_collector():
        main()
