"""What regenerating GRUB's menu will do to its default entry: predicted, then checked."""

import re
from typing import List, Optional, Sequence, Tuple

from .._errors import Refusal
from .._host.cmdline import split_at_init
from .grub_menu import Menu, is_custom
from .system import GRUB_DEFAULTS, System
from .words import PLAIN_WORD, REPEATING, Edit, canonical, key, with_keys

# The generator works these out by itself. They may change their value, but only `ro`, the kernel's default, may go.
_GENERATED_KEYS = ("root", "ro", "rw", "rootflags", "boot", "bootfs", "rpool")


def no_default_entry(name: str) -> Refusal:
    return Refusal(
        f"The default entry of /{name} is missing or loads no Linux kernel. Check GRUB_DEFAULT, and regenerate the "
        "menu.",
        "default_entry_unknown",
    )


def check_not_custom(name: str, menu: Menu, edit: Edit) -> None:
    if is_custom(menu.written_by) and not edit.holds(menu.words or []):
        raise Refusal(
            f"The default entry of /{name} comes from {menu.written_by}, which ignores /{GRUB_DEFAULTS}. "
            f"There, {edit.by_hand()}.",
            "default_entry_custom",
        )


def check_before_generating(
    system: System, name: str, menu: Menu, from_defaults: Sequence[str], edit: Edit, ours: Sequence[Edit]
) -> None:
    """Refuse if regenerating cannot apply `edit`, or would drop other arguments from the default entry."""
    check_not_custom(name, menu, edit)
    if is_custom(menu.written_by):
        return
    root = system.root
    scripts = "\n".join(root.text(f"etc/grub.d/{script}") or "" for script in root.names("etc/grub.d"))
    code = re.sub(r"(?m)^\s*#.*", "", scripts)
    written_by_scripts = {*re.split(r"""\b[A-Z_]+=|[\s"']+""", code), *" ".join(menu.variables.values()).split()}

    def is_generated(word: str) -> bool:
        if key(word) == "rootflags":
            return bool(re.match(r"rootflags=subvol=[^,]*$", word))
        if key(word) == "rw":
            return system.family == "arch" or word in written_by_scripts
        if key(word) == "boot":
            return bool(re.search(r"(?<![\w.-])boot=", code))
        return key(word) in _GENERATED_KEYS

    extra = _without(menu.words or [], from_defaults)
    fixed = edit.unwanted([word for word in extra if is_generated(word)])
    if fixed:
        raise Refusal(
            f"GRUB's generator itself writes {' '.join(fixed)} into /{name}, so it stays.", "argument_not_editable"
        )
    given = {key(word) for word in from_defaults}.intersection(_GENERATED_KEYS)  # another value is no loss
    lost = [word for word in _not_ours(extra, ours) if not is_generated(word) and key(word) not in given]
    _refuse_loss(name, GRUB_DEFAULTS, [word for word in lost if word not in written_by_scripts])


def only_in_menu(menu: Menu, from_defaults: Sequence[str], edit: Edit, earlier: Sequence[Edit]) -> List[str]:
    """The arguments that `edit` names and that somebody put only into the menu, as EL7's grubby does."""
    if is_custom(menu.written_by):
        return []
    settled = {key(word) for word in from_defaults} - REPEATING
    theirs = _foreign(_without(split_at_init(menu.words or [])[0], from_defaults), earlier)
    concerned = [word for word in theirs if edit.wants(word) or edit.rejects(word)]
    return [word for word in concerned if key(word) not in settled and PLAIN_WORD.match(word)]


def check(name: str, old: Optional[Menu], new: Menu, edit: Edit, ours: Sequence[Edit]) -> None:
    if old is None or new.words is None:
        raise Refusal(
            f"Regenerated, /{name} would boot no Linux kernel by default. Check /boot, GRUB_DEFAULT and /etc/grub.d.",
            "default_entry_unknown",
        )
    if old.kernel != new.kernel:
        raise Refusal(
            f"Regenerated, /{name} would boot {new.kernel} by default and no longer {old.kernel}. "
            "Regenerate the menu yourself, and choose its default, first.",
            "menu_would_change_kernel",
        )
    unloaded = [
        image for image in old.initrds if image not in new.initrds and not re.search(r"-uc\.|ucode|microcode", image)
    ]
    if unloaded:
        raise Refusal(
            f"Regenerated, the default entry of /{name} would no longer load {unloaded[0]}. "
            "Check that this initramfs is in /boot, and rebuild it if not.",
            "kernel_missing",
        )
    if not edit.holds(new.words):
        raise Refusal(
            f"Regenerated, the default entry of /{name} would {edit.describe_unmet(new.words)}. "
            f"Look at {new.written_by or '/etc/grub.d'}, which writes that entry.",
            "argument_not_editable",
        )
    if _values(old.words or [], "root") and not _values(new.words, "root"):
        raise Refusal(
            f"Regenerated, the default entry of /{name} would name no root file system. "
            "Check that grub-probe works on this host.",
            "menu_would_lose_arguments",
        )
    check_nothing_lost(name, GRUB_DEFAULTS, old.words or [], new.words, ours)


def check_nothing_lost(name: str, source: str, old: Sequence[str], new: Sequence[str], ours: Sequence[Edit]) -> None:
    """`source` is the file from which the entry `name` gets the `new` words."""
    replaced = {each for each in _GENERATED_KEYS if len(_values(new, each)) >= len(_values(old, each))}
    lost = [word for word in _not_ours(_without(old, new), ours) if key(word) not in {"ro", *replaced}]
    _refuse_loss(name, source, lost)


def predict(words: Sequence[str], old: Sequence[str], new: Sequence[str], ours: Sequence[Edit]) -> List[str]:
    """The default entry once the defaults give `new` in place of `old`."""
    head, tail = split_generated(words, old[:1])
    return [*head, *new, *_foreign(_without(tail, [*old, *new]), ours)]


def split_generated(words: Sequence[str], stop_at: Sequence[str] = ()) -> Tuple[List[str], List[str]]:
    """The generator's own words, which come first, and the rest."""
    head = 0
    while head < len(words) and key(words[head]) in (*_GENERATED_KEYS, "placeholder") and words[head] not in stop_at:
        head += 1
    return list(words[:head]), list(words[head:])


def _without(words: Sequence[str], others: Sequence[str]) -> List[str]:
    known = {canonical(word) for word in others}
    return [word for word in words if canonical(word) not in known]


def _not_ours(words: Sequence[str], ours: Sequence[Edit]) -> List[str]:
    return [word for word in words if not any(edit.wants(word) or edit.rejects(word) for edit in ours)]


def _foreign(words: Sequence[str], ours: Sequence[Edit]) -> List[str]:
    """Neither the generator's, nor added or removed by one of our edits."""
    return [word for word in _not_ours(words, ours) if key(word) not in _GENERATED_KEYS]


def _values(words: Sequence[str], name: str) -> List[str]:
    return sorted({word for word in with_keys(words, {name}) if word != f"{name}="})


def _refuse_loss(name: str, source: str, lost: Sequence[str]) -> None:
    if lost:
        raise Refusal(
            f"The default entry in /{name} has {' '.join(lost)}, which /{source} does not give, so regenerating the "
            "entry would lose that. Add it there; or, if it is meant to go, regenerate the entry yourself first.",
            "menu_would_lose_arguments",
        )
