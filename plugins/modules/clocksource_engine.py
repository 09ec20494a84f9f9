#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)
"""The documentation of the action plugin of the same name."""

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
"""

EXAMPLES = r"""
- name: Use the role, which runs every phase
  ansible.builtin.include_role:
    name: timekeeping.linux.clocksource
"""

RETURN = ""
