"""What generating GRUB's menu anew will do to its default entry: foreseen, then checked."""

import os
import re
from typing import List, Optional, Sequence

from .._errors import Refusal
from .._host.cmdline import split_at_init
from .._root import Root
from .grub_menu import Menu
from .words import PLAIN_WORD, REPEATING, Edit, canonical, key

# The generator works these out by itself.
_GENERATED_KEYS = ("root", "ro", "rw", "rootflags", "boot", "bootfs", "rpool")
# EL7's kernel install copies these from /etc/locale.conf and /etc/vconsole.conf into each new entry.
_LOCALE_KEYS = ("LANG", "KEYTABLE", "KEYBOARDTYPE", "SYSFONT", "SYSFONTACM", "UNIMAP")


def foresee(root: Root, name: str, menu: Menu, from_defaults: Sequence[str], edit: Edit, ours: Sequence[Edit]) -> None:
    """Refuse where generating cannot bring `edit` about, or would cost the default entry other words."""
    words = menu.words or []
    if _is_custom(menu):
        if edit.holds(words):
            return
        raise Refusal(
            f"The default entry of /{name} comes from {menu.written_by}, which ignores /etc/default/grub. "
            f"There, {edit.by_hand()}.",
            "default_entry_custom",
        )
    extra = _without(words, from_defaults)
    fixed = edit.surplus([word for word in extra if key(word) in _GENERATED_KEYS])
    if fixed:
        raise Refusal(f"GRUB's generator itself writes {' '.join(fixed)}, so it stays.", "argument_not_editable")
    scripts = "\n".join(root.text(f"etc/grub.d/{script}") or "" for script in root.names("etc/grub.d"))
    code = re.sub(r"(?m)^\s*#.*", "", scripts)
    written_by_scripts = {*re.split(r"""\b[A-Z_]+=|[\s"']+""", code), *" ".join(menu.variables.values()).split()}
    _refuse_loss(name, [word for word in _foreign(extra, ours) if word not in written_by_scripts])


def only_in_menu(menu: Menu, from_defaults: Sequence[str], edit: Edit, earlier: Sequence[Edit]) -> List[str]:
    """The words of `edit`'s concern that somebody put into the menu alone, as EL7's grubby does."""
    if _is_custom(menu):
        return []
    settled = {key(word) for word in from_defaults} - REPEATING
    theirs = _foreign(_without(split_at_init(menu.words or [])[0], from_defaults), earlier)
    concerned = [word for word in theirs if edit.wants(word) or edit.rejects(word)]
    return [word for word in concerned if key(word) not in settled and PLAIN_WORD.match(word)]


def check(name: str, old: Menu, new: Menu, edit: Edit, ours: Sequence[Edit]) -> None:
    if new.words is None:
        raise Refusal(
            f"Generated anew, /{name} would boot no Linux kernel by default, so every file was put back. "
            "Check /boot, GRUB_DEFAULT and /etc/grub.d.",
            "default_entry_unknown",
        )
    if old.kernel != new.kernel:
        raise Refusal(
            f"Generated anew, /{name} would boot {new.kernel} by default and no longer {old.kernel}, so every file "
            "was put back. Generate the menu yourself, and choose its default, first.",
            "menu_would_change_kernel",
        )
    if not edit.holds(new.words):
        raise Refusal(
            f"Generated anew, the default entry of /{name} would {edit.shortfall(new.words)}, so every file was "
            f"put back. Look at {new.written_by or '/etc/grub.d'}, which writes that entry.",
            "argument_not_editable",
        )
    _refuse_loss(name, _foreign(_without(old.words or [], new.words), ours))
    if _has_root(old.words) and not _has_root(new.words):
        raise Refusal(
            f"Generated anew, the default entry of /{name} would name no root file system, so every file was put "
            "back. Check that grub-probe works on this host.",
            "menu_would_lose_arguments",
        )


def predict(words: Sequence[str], old: Sequence[str], new: Sequence[str], ours: Sequence[Edit]) -> List[str]:
    """The default entry once the defaults give `new` in place of `old`."""
    head = 0
    while head < len(words) and key(words[head]) in (*_GENERATED_KEYS, "placeholder") and words[head] not in old[:1]:
        head += 1
    return [*words[:head], *new, *_foreign(_without(words[head:], [*old, *new]), ours)]


def _is_custom(menu: Menu) -> bool:
    return bool(re.search("custom|os-prober", os.path.basename(menu.written_by)))


def _without(words: Sequence[str], others: Sequence[str]) -> List[str]:
    known = {canonical(word) for word in others}
    return [word for word in words if canonical(word) not in known]


def _foreign(words: Sequence[str], ours: Sequence[Edit]) -> List[str]:
    """Neither the generator's, nor added or removed by one of our edits."""
    words = [word for word in words if key(word) not in _GENERATED_KEYS + _LOCALE_KEYS]
    return [word for word in words if not any(edit.wants(word) or edit.rejects(word) for edit in ours)]


def _has_root(words: Optional[Sequence[str]]) -> bool:
    return any(re.match("root=.", word) for word in words or [])


def _refuse_loss(name: str, lost: Sequence[str]) -> None:
    if lost:
        raise Refusal(
            f"The default entry of /{name} has {' '.join(lost)}, which /etc/default/grub does not give, so generating "
            "the menu would lose that. Add it there; or, if it is meant to go, generate the menu yourself first.",
            "menu_would_lose_arguments",
        )
