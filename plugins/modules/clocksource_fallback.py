#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_fallback
short_description: Record that a host was taken off a TSC that was proved wrong
version_added: 1.1.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Keeps C(/var/lib/timekeeping/fallback.json). While it exists, the role with C(clocksource_name=auto) never moves the
    host to tsc. The role deletes it once tsc is named and passes its tests. It changes nothing else.
extends_documentation_fragment: timekeeping.linux.attributes.changes
options:
  code:
    description: The finding that proved the TSC wrong. Needed with O(state=present).
    type: str
  reason:
    description: The evidence, in words. Needed with O(state=present).
    type: str
  at:
    description: When it was found, in UTC. Needed with O(state=present).
    type: str
  state:
    description: Whether the record exists.
    type: str
    choices: [present, absent]
    default: present
seealso:
  - module: timekeeping.linux.clocksource_facts
"""

EXAMPLES = r"""
- name: Forget the fallback of a guest that has moved to other hardware
  timekeeping.linux.clocksource_fallback:
    state: absent
  become: true
"""

RETURN = r"""
before:
  description: The record before the task, or V(null).
  returned: success
  type: dict
after:
  description: The record now, or V(null).
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.records import Fallback
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._root import Root
from ..module_utils._switching.persist_record import set_fallback

ARGUMENT_SPEC: ArgumentSpec = {
    "code": {"type": "str"},
    "reason": {"type": "str"},
    "at": {"type": "str"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec=ARGUMENT_SPEC, required_if=[("state", "present", Fallback._fields)], supports_check_mode=True
    )
    params = module.params
    fallback = Fallback(*(params[name] or "" for name in Fallback._fields)) if params["state"] == "present" else None
    with reporting_errors(module):
        change = set_fallback(Root(), fallback, module.check_mode)
    diff = {"before": change.before or {}, "after": change.after or {}}
    module.exit_json(changed=change.before != change.after, before=change.before, after=change.after, diff=diff)


if __name__ == "__main__":
    main()
