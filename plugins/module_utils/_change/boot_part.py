"""Sets the kernel's arguments. This is the engine's one way into `_boot`, and is imported only when it is needed."""

from typing import Dict

from .._boot import editor
from .._boot.files import as_valid_text
from .._boot.words import WordChange
from .._host.boot_args import KEYS
from .._host.hiding import shown_arguments
from .._record.model import ArgumentEdit
from .._root import Root
from .effect import BootEffect, Effect


def set_arguments(root: Root, edit: ArgumentEdit, dry_run: bool) -> Effect:
    """Makes the edit, or reverts ours if `edit` has no line."""
    target = editor.Target(root, live=True, check_mode=dry_run, allow_sealed=edit.allow_sealed)
    if edit.line:
        edit_result = editor.edit_arguments(target, edit.line.add, edit.line.remove, edit.id)
        verbs = {"Add": edit.line.add, "Remove": edit.line.remove}
        actions = [f"{verb} at boot: {' '.join(words)}." for verb, words in verbs.items() if words]
    else:  # only the arguments that bear on time are named, so the user's other kernel_args edits stay
        edit_result = editor.revert_arguments(target, None if edit.id else list(KEYS), run_id=edit.id)
        actions = ["Undo the role's edits to the boot arguments."]
    boot = BootEffect(
        bootloader=edit_result.bootloader,
        before=edit_result.before,
        after=edit_result.after,
        reboot_required=edit_result.reboot_required,
        notes=[as_valid_text(note) for note in edit_result.notes],
        sealed=edit_result.sealed,
        displaced=edit_result.displaced,
    )
    return Effect(
        edit_result.changed, actions, [_diff(name, change) for name, change in edit_result.arguments.items()], boot
    )


def _diff(name: str, change: WordChange) -> Dict[str, str]:
    """Returns the diff of one boot file. It shows only the arguments that bear on time, and not the file's text."""
    header = as_valid_text(f"/{name}")
    before, after = map(shown_arguments, change)
    return {"before_header": header, "after_header": header, "before": before, "after": after}
