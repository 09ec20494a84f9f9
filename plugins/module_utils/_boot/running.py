"""Whether the running kernel was started from the entries that we would edit."""

import os
import re
from typing import AbstractSet, List, Sequence, Set

from .._errors import Refusal
from .._host.cmdline import split_words
from .._root import Root
from .platforms import Unsupported
from .words import canonical, key, with_keys

_LEGACY_MENUS = ("boot/grub/menu.lst", "boot/grub/grub.conf")
_SYSLINUX = 3  # in the high bits of the x86 boot protocol's type_of_loader. It writes BOOT_IMAGE= as GRUB does.


def check_started_by_grub(
    root: Root, name: str, entries: Sequence[List[str]], edited_keys: AbstractSet[str], default_is_xen: bool = False
) -> None:
    """GRUB's `linux` command leaves BOOT_IMAGE=. Xen, pygrub and kexec do not, but they pass on an entry's words."""
    running = _running_words(root)
    loader_type = root.text("proc/sys/kernel/bootloader_type") or ""
    if running and loader_type.isdecimal() and int(loader_type) >> 4 == _SYSLINUX:
        raise Unsupported(f"Syslinux or extlinux, and not /{name}", "the APPEND lines of its configuration")
    if not running or with_keys(running, {key("BOOT_IMAGE")}):
        return
    if default_is_xen and "control_d" in (root.text("proc/xen/capabilities") or ""):
        return

    def others(words: Sequence[str]) -> Set[str]:
        return {canonical(word) for word in words if key(word) not in {"placeholder", *edited_keys}}

    def passed_on(words: Sequence[str]) -> bool:
        return bool(others(words)) and others(words) <= others(running)

    for legacy in _LEGACY_MENUS:
        lines = re.findall(r"(?m)^[ \t]*kernel[ \t]+\S+(.*)", root.text(legacy) or "")
        if any(passed_on(split_words(line)) for line in lines):
            raise Unsupported(f"GRUB legacy or pv-grub, and not /{name}", f"the `kernel` lines of /{legacy}")
    if not any(passed_on(words) for words in entries):
        raise _started_elsewhere(name, running)


def check_same_root(root: Root, name: str, entries: Sequence[List[str]]) -> None:
    """For a bootloader that adds no BOOT_IMAGE=, only root= shows whether it started this kernel."""
    running = _running_words(root)
    booted = set(with_keys(running, {"root"}))
    offered = {word for words in entries for word in with_keys(words, {"root"})}
    if booted and offered and not booted & offered:
        raise _started_elsewhere(name, running)


def _running_words(root: Root) -> List[str]:
    """Empty if unknown. In a chroot, /proc/cmdline describes another system."""
    try:
        in_chroot = root.directory == "/" and not os.path.samefile("/proc/1/root", "/")
    except OSError:
        in_chroot = False
    return [] if in_chroot else split_words(root.text("proc/cmdline") or "")


def _started_elsewhere(name: str, running: Sequence[str]) -> Refusal:
    return Refusal(
        f"The running kernel was not started from /{name}: no entry gives its command line, {' '.join(running)}\n"
        "The provider, the hypervisor or a network boot supplies the kernel, so set the arguments there, or have it "
        "start this system's bootloader. If the entries were changed since the last boot, reboot first.",
        "unsupported_bootloader",
    )
