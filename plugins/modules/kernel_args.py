#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)
"""Edit the kernel's boot arguments, and take the edits back."""

DOCUMENTATION = r"""
module: kernel_args
short_description: Add and remove kernel boot arguments, with undo
version_added: 1.0.0
author: [The timekeeping.linux maintainers (!UNKNOWN)]
description:
  - Edits the boot configuration so that the default entry carries the arguments, and the next kernel installed
    will too. Every other argument keeps its place, and GRUB's generator never runs. It never reboots.
  - Knows GRUB on the Debian, Red Hat, SUSE and Arch families, Azure Linux and openEuler, with and without boot entry
    files; systemd-boot; ostree and Proxmox's boot tool on a running host; and bootc images.
    Any other bootloader is refused by name.
  - The entries of snapshots and of other systems stay as they are.
  - Waits up to five minutes for a package manager, and starts again if another program changes a boot file.
  - Writes are atomic and synced. If a write or the bootloader's tool fails, every file is put back.
    Each change is first noted in C(/var/lib/timekeeping/kernel_args.json), for O(revert).
extends_documentation_fragment: timekeeping.linux.attributes.changes
options:
  add:
    description:
      - Arguments that the kernel must get, each as its own item, made of letters, digits and C(_.,:=/+@-).
      - C(key=value) replaces the key's other values, unless those add up, as for C(tsc) and C(console).
    type: list
    elements: str
    default: []
  remove:
    description:
      - Arguments that the kernel must not get. C(key=value) removes that argument, and a bare C(key) the key with any
        value or none. Arguments in O(add) are kept.
    type: list
    elements: str
    default: []
  revert:
    description:
      - Undo this module's earlier edits, and keep what others have changed since.
      - Afterwards every entry is read back, and a warning names those that keep an argument, such as a snapshot's.
      - It is refused, and the record is kept, if an edit would stay because its file was renamed or rewritten.
      - With nothing on record it changes nothing, whatever the bootloader, but it is refused if this module's GRUB
        drop-in is still there. It cannot go with O(add) or O(remove).
    type: bool
    default: false
  keys:
    description: With O(revert), undo only the edits to these keys. An empty list undoes nothing.
    type: list
    elements: str
  last:
    description:
      - With O(revert), undo only the most recent run that changed something, or with O(keys) the most recent
        that named one of them. Each such task goes back one run further.
    type: bool
    default: false
  id:
    description:
      - A name for this run, of up to 128 letters, digits and C(_.:@+-). It is recorded only if the run changes
        something, or finishes a run that was killed.
      - With O(revert), undo only the runs with this name, finished or not. If there is none, nothing changes.
    type: str
  allow_sealed:
    description:
      - Edit or revert although a file that changes is signed, or a disk key is sealed to a PCR of the TPM that
        measures the command line. Otherwise that is refused, since the next boot would stop.
      - You must then sign or seal again before the host reboots.
    type: bool
    default: false
    version_added: 2.0.0
  root:
    description:
      - Edit the image that is mounted or unpacked in this directory.
      - No symlink leads out of it, and its shell code runs confined.
    type: path
notes:
  - Needs root, unless O(root) names files that the user may write.
  - GRUB's defaults are a shell script, which is sourced in check mode too.
  - A failure carries C(code) and C(refused). C(docs/reference/codes.md) lists the codes, and C(tests/README.md) says
    which platforms were booted in tests.
"""

EXAMPLES = r"""
- name: Boot with the TSC as the clocksource
  timekeeping.linux.kernel_args:
    add: [clocksource=tsc, tsc=reliable]
    remove: [notsc, tsc=unstable]
  become: true
  register: boot

- name: Reboot if the running kernel lacks them
  ansible.builtin.reboot:
  become: true
  when: boot.reboot_required

- name: Undo those edits and no others
  timekeeping.linux.kernel_args:
    revert: true
    keys: [clocksource, tsc, notsc]
  become: true

- name: Put the argument into a mounted image
  timekeeping.linux.kernel_args:
    add: [clocksource=tsc]
    root: /mnt/image
  become: true
"""

RETURN = r"""
bootloader:
  description:
    - V(grub) with entries in its menu, V(grub-bls) with boot entry files, V(systemd-boot), V(ostree),
      V(proxmox-boot-tool), or V(bootc) for a container image.
    - Null if there was nothing to do and none of them was found.
  returned: success
  type: str
  sample: grub
before:
  description:
    - The default entry's arguments before the task. Null if unknown, as in an image with no menu yet.
    - For V(bootc), the arguments that the image gives on every architecture.
  returned: success
  type: list
  elements: str
  sample: [root=/dev/vda1, ro, quiet]
after:
  description:
    - The default entry's arguments after the task. Null if unknown.
    - A prediction in check mode.
  returned: success
  type: list
  elements: str
  sample: [root=/dev/vda1, ro, clocksource=tsc, quiet]
reboot_required:
  description:
    - Whether RV(after) differs from C(/proc/cmdline) in the keys that the task names or undoes.
      It stays true on later runs until the host reboots. False with O(root).
  returned: success
  type: bool
notes:
  description: The task's warnings, such as that a rescue entry lacks the arguments. Check mode gives them too.
  returned: success
  type: list
  elements: str
sealed:
  description:
    - The signature or the TPM binding that covers the change, as a sentence. Null if there is none.
    - It stays set while RV(reboot_required) is true. Do not reboot such a host before it is signed or sealed again.
  returned: success
  type: str
  version_added: 2.0.0
would_change:
  description: The same as C(changed), for a task whose C(changed_when) overwrites that.
  returned: success
  type: bool
regenerate_required:
  description: Whether the image has no GRUB menu yet, and needs one for the change to boot. False without O(root).
  returned: success
  type: bool
"""

import os
from typing import Any, Dict, List, Optional

from ansible.module_utils.basic import AnsibleModule, _load_params

from ..module_utils._boot.editor import EditResult, Target, edit_arguments, revert_arguments
from ..module_utils._boot.files import StagedChange, as_valid_text
from ..module_utils._boot.history import RUN_ID
from ..module_utils._boot.quoting import with_quote
from ..module_utils._codes import Code
from ..module_utils._display.text import printable_diff
from ..module_utils._errors import TimekeepingError
from ..module_utils._host.source_names import misspelling_warning
from ..module_utils._module import reporting_errors, skip_unless_linux
from ..module_utils._root import Root

ARGUMENT_SPEC = {
    "add": {"type": "list", "elements": "str", "default": []},
    "remove": {"type": "list", "elements": "str", "default": []},
    "revert": {"type": "bool", "default": False},
    "keys": {"type": "list", "elements": "str", "no_log": False},
    "last": {"type": "bool", "default": False},
    "id": {"type": "str"},
    "allow_sealed": {"type": "bool", "default": False},
    "root": {"type": "path"},
}


def refuse_split_text(given: Dict[str, Any]) -> None:
    """Raises an error if `add` or `remove` was given as a string with a comma.

    Ansible makes a list of a string by cutting it at commas, which would turn one argument into two.
    """
    for option in ("add", "remove"):
        if isinstance(given.get(option), str) and "," in given[option]:
            raise TimekeepingError(f"{option} must be a list, such as [{given[option]!r}].", Code.BAD_OPTION)


def run(params: Dict[str, Any], check_mode: bool) -> EditResult:
    image = params["root"]
    if image is not None and not os.path.isdir(image):
        raise TimekeepingError(f"root must be an image's directory, and {image!r} is not a directory.", Code.BAD_OPTION)
    if params["revert"] and (params["add"] or params["remove"]):
        raise TimekeepingError("revert cannot go with add or remove. Use two tasks.", Code.BAD_OPTION)
    if not params["revert"] and (params["keys"] or params["last"]):
        raise TimekeepingError("keys and last only go with `revert: true`.", Code.BAD_OPTION)
    run_id = params["id"]
    if run_id is not None and not RUN_ID.match(run_id):
        raise TimekeepingError(
            f"id is {run_id!r}. Give up to 128 letters, digits and _ . : @ + -, starting with a letter or digit.",
            Code.BAD_OPTION,
        )
    target = Target(Root(image or "/"), live=image is None, check_mode=check_mode, allow_sealed=params["allow_sealed"])
    if params["revert"]:
        return revert_arguments(target, params["keys"], params["last"], run_id)
    result = edit_arguments(target, params["add"], params["remove"], run_id)
    names = [word.partition("=")[2] for word in params["add"] if word.startswith("clocksource=")]
    warnings = filter(None, (misspelling_warning(target.root, name) for name in names))
    return result._replace(notes=[*result.notes, *warnings])


def as_diff(change: StagedChange) -> Dict[str, str]:
    header = as_valid_text(f"/{change.name}")
    before = as_valid_text(change.before or "")
    after = as_valid_text(change.after or "")
    return printable_diff({"before_header": header, "after_header": header, "before": before, "after": after})


def shown(words: Optional[List[str]]) -> Optional[List[str]]:
    return None if words is None else [as_valid_text(word) for word in words]


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    skip_unless_linux(module)
    with reporting_errors(module):
        refuse_split_text(_load_params())
        try:
            result = run(module.params, module.check_mode)
        except TimekeepingError as error:
            error.args = (as_valid_text(with_quote(error)),)
            raise
    notes = [as_valid_text(note) for note in result.notes]
    for note in notes:
        module.warn(note)
    module.exit_json(
        changed=result.changed,
        would_change=result.changed,
        bootloader=result.bootloader,
        before=shown(result.before),
        after=shown(result.after),
        reboot_required=result.reboot_required,
        regenerate_required=result.regenerate_required,
        notes=notes,
        sealed=result.sealed and as_valid_text(result.sealed),
        **({"diff": [as_diff(change) for change in result.files]} if module._diff else {}),
    )


if __name__ == "__main__":
    main()
