"""Sets the kernel's arguments. This is the engine's one way into `_boot`, and is imported only when it is needed."""

from typing import Dict

from .._boot import editor
from .._boot.files import StagedChange, as_valid_text
from .._errors import TimekeepingError
from .._host.boot_args import KEYS
from .._host.hiding import hide_values, keyed_digest
from .._record.model import ArgumentEdit
from .._root import Root
from .approval import diff_digest
from .effect import BootEffect, Effect


def set_arguments(root: Root, edit: ArgumentEdit, dry_run: bool) -> Effect:
    target = editor.Target(root, live=True, check_mode=dry_run, allow_sealed=edit.allow_sealed)
    try:
        if edit.line:
            done = editor.edit_arguments(target, edit.line.add, edit.line.remove, edit.id)
            verbs = {"Add": edit.line.add, "Remove": edit.line.remove}
            actions = [f"{verb} at boot: {' '.join(words)}." for verb, words in verbs.items() if words]
        else:  # naming the keys keeps the user's own kernel_args edits to other arguments
            done = editor.revert_arguments(target, None if edit.id else list(KEYS), run_id=edit.id)
            actions = ["Undo the role's edits to the boot arguments."]
    except TimekeepingError as error:
        error.args = (hide_values(str(error)),)
        raise
    boot = BootEffect(
        bootloader=done.bootloader,
        before=done.before,
        after=done.after,
        reboot_required=done.reboot_required,
        notes=[hide_values(as_valid_text(note)) for note in done.notes],
        sealed=done.sealed,
        displaced=done.displaced,
    )
    return Effect(done.changed, actions, [_diff(root, file) for file in done.files], boot)


def _diff(root: Root, file: StagedChange) -> Dict[str, str]:
    header, before, after = map(as_valid_text, (f"/{file.name}", file.before or "", file.after or ""))
    diff = {"before_header": header, "after_header": header, "before": hide_values(before), "after": hide_values(after)}
    if (diff["before"], diff["after"]) != (before, after):
        diff["digest"] = keyed_digest(root, diff_digest(before, after))
    return diff
