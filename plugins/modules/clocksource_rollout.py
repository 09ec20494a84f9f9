#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)
"""The documentation of the action plugin of the same name."""

DOCUMENTATION = r"""
module: clocksource_rollout
short_description: Private, one phase of a rollout on the controller
version_added: 1.1.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - For this collection's playbooks only. It can change in any release.
  - It checks the variables, puts the hosts into batches, and decides after each batch whether to continue.
extends_documentation_fragment: timekeeping.linux.attributes
options:
  phase:
    description: The phase to run.
    type: str
    required: true
    choices: [check, schedule, start_batch, end_batch, conclude]
  kind:
    description: The playbook that is running. Only the phase V(check) reads it.
    type: str
    choices: [remediate, revert]
"""

EXAMPLES = r"""
- name: Put the hosts into batches, as the playbook timekeeping.linux.remediate does
  timekeeping.linux.clocksource_rollout:
    phase: schedule
  run_once: true
"""

RETURN = ""
