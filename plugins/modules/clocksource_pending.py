#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_pending
short_description: Record that a change has begun and is not yet verified
version_added: 1.1.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Keeps C(pending.json). The role writes it before a change, and deletes it once the change is verified or rolled
    back. A later run that finds it finishes that change. It changes nothing else.
  - It refuses, with the code V(busy), to replace or delete the record of a change that the task does not name.
extends_documentation_fragment: timekeeping.linux.attributes.changes
options:
  change:
    description: The record, with a text in C(id). Needed with O(state=present).
    type: dict
  lasting:
    description: Keep the record in C(/var/lib/timekeeping), so that it survives a reboot, not in C(/run/timekeeping).
    type: bool
    default: false
  replaces:
    description: The id of the record to replace or delete, as in C(ansible_facts.clocksource.pending.id).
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
- name: Forget an interrupted change that you have checked yourself
  timekeeping.linux.clocksource_pending:
    state: absent
    replaces: "{{ ansible_facts.clocksource.pending.id }}"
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

from ..module_utils._errors import TimekeepingError
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._root import Root
from ..module_utils._storage.lock import locked
from ..module_utils._switching.pending_record import set_pending

ARGUMENT_SPEC: ArgumentSpec = {
    "change": {"type": "dict"},
    "lasting": {"type": "bool", "default": False},
    "replaces": {"type": "str"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec=ARGUMENT_SPEC, required_if=[("state", "present", ["change"])], supports_check_mode=True
    )
    params = module.params
    change = (params["change"] or {}) if params["state"] == "present" else None
    with reporting_errors(module):
        if change is not None and not isinstance(change.get("id"), str):
            raise TimekeepingError("change needs a text in its key id.", "bad_option")
        with locked("/run"):
            update = set_pending(Root(), change, params["lasting"], params["replaces"], module.check_mode)
    diff = {"before": update.before or {}, "after": update.after or {}}
    module.exit_json(changed=update.before != update.after, before=update.before, after=update.after, diff=diff)


if __name__ == "__main__":
    main()
