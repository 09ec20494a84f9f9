#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

DOCUMENTATION = r"""
module: clocksource_tool
short_description: Put the command-line tool timekeeping on a host
version_added: 1.1.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Writes one executable file that gives the audit's diagnosis without Ansible. It needs only Python 3.6 or newer.
  - One version of the collection always writes the same bytes. A file that is not this tool is never replaced.
extends_documentation_fragment: timekeeping.linux.attributes.changes
options:
  dest:
    description: The file to write. If it is a directory, the file C(timekeeping) in it.
    type: path
    default: /usr/local/bin/timekeeping
  state:
    description: Whether the file exists. The file that a guard runs is not removed, but refused as C(guard_needs_tool).
    type: str
    choices: [present, absent]
    default: present
seealso:
  - module: timekeeping.linux.clocksource_guard
"""

EXAMPLES = r"""
- name: Have the diagnosis at hand in an incident
  timekeeping.linux.clocksource_tool:
  become: true
"""

RETURN = r"""
dest:
  description: The file's path.
  returned: success
  type: str
checksum:
  description: The file's SHA-256, or V(null) with O(state=absent).
  returned: success
  type: str
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._bundle.build import checksum, short_diff, tool_file
from ..module_utils._codes import Code
from ..module_utils._errors import Refusal, TimekeepingError
from ..module_utils._module import ArgumentSpec, reporting_errors
from ..module_utils._root import Root
from ..module_utils._storage.managed_files import apply_change, changes_to
from ..module_utils._units.guard_service import runs_the_tool_at
from ..module_utils._units.installed import newer_guard_warning, read_guard

ARGUMENT_SPEC: ArgumentSpec = {
    "dest": {"type": "path", "default": "/usr/local/bin/timekeeping"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}


def ship_the_tool() -> None:
    """Is never called. Ansible ships each source that a module imports anywhere, and the tool is built from these."""
    from ..module_utils._tool import main as _tool  # noqa: F401  # pylint: disable=unused-import


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    dest = module.params["dest"]
    present = module.params["state"] == "present"
    root = Root()
    with reporting_errors(module):
        if not dest:
            raise TimekeepingError("dest is empty. Name a file or a directory, or leave it out.", Code.BAD_OPTION)
        if os.path.isdir(dest) or dest.endswith("/"):
            dest = os.path.join(dest, "timekeeping")
        dest = os.path.abspath(dest)
        if not present and runs_the_tool_at(root, dest):
            raise Refusal(
                f"The guard runs {dest}. Remove the guard, which takes the file with it.", Code.GUARD_NEEDS_TOOL
            )
        file = tool_file(root, dest.lstrip("/"))
        newer_warning = runs_the_tool_at(root, dest) and newer_guard_warning(read_guard(root))
        if newer_warning:
            module.warn(newer_warning)
            # The file keeps its present text, so that the newer guard is not downgraded.
            file = file._replace(text=f"{root.text(dest)}\n")
        changes = changes_to(root, [file if present else file._replace(text="")])
        if not module.check_mode:
            for change in changes:
                apply_change(root, change)
    module.exit_json(
        changed=bool(changes),
        dest=dest,
        checksum=checksum(file.text) if present else None,
        diff=[short_diff(change) for change in changes],
    )


if __name__ == "__main__":
    main()
