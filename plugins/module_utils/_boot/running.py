"""Checks that the running kernel was started from the entries that we would edit."""

import os
import re
from typing import AbstractSet, List, NamedTuple, Sequence, Set, Tuple

from .._codes import Code
from .._errors import Refusal
from .._host.cmdline import split_words, value_of
from .._root import Root
from .platforms import Unsupported
from .quoting import QuotingRefusal
from .system import systemd_boot_variable
from .words import canonical, key, with_keys

_LEGACY_MENUS = ("boot/grub/menu.lst", "boot/grub/grub.conf")
# The high bits of the x86 boot protocol's type_of_loader. Syslinux writes BOOT_IMAGE= as GRUB does.
_SYSLINUX = 3
_KEXEC = 13
_XEN_OR_KEXEC = ("proc/xen", "sys/hypervisor/type", "sys/firmware/devicetree/base/chosen/linux,booted-from-kexec")


class BootEntry(NamedTuple):
    """A boot entry, as it is compared with the running kernel."""

    kernel: str  # its path, as the bootloader is given it
    words: List[str]


def check_started_by_grub(
    root: Root, name: str, entries: Sequence[BootEntry], edited_keys: AbstractSet[str], default_is_xen: bool = False
) -> None:
    """Refuses unless GRUB started the running kernel from one of `entries`. `name` is their file.

    GRUB's `linux` command adds BOOT_IMAGE=. Xen, pygrub and kexec do not, but they pass on an entry's words.
    """
    running = running_words(root)
    if not running:
        return
    loader_type = root.text("proc/sys/kernel/bootloader_type") or ""
    loader = int(loader_type) >> 4 if loader_type.isdecimal() else None  # the low four bits are its version
    if loader == _SYSLINUX:
        raise Unsupported(f"Syslinux or extlinux, and not /{name}", "the APPEND lines of its configuration")
    images = with_keys(running, {key("BOOT_IMAGE")})
    if images:
        if not _is_local(value_of(images[0]), [entry.kernel for entry in entries]):
            raise _started_elsewhere(name, running)
        return
    if default_is_xen and "control_d" in (root.text("proc/xen/capabilities") or ""):
        return

    def unedited_words(words: Sequence[str]) -> Set[str]:
        return {canonical(word) for word in words if key(word) not in {"placeholder", *edited_keys}}

    def passed_on(words: Sequence[str]) -> bool:
        return bool(unedited_words(words)) and unedited_words(words) <= unedited_words(running)

    for legacy in _LEGACY_MENUS:
        lines = re.findall(r"(?m)^[ \t]*kernel[ \t]+\S+(.*)", root.text(legacy) or "")
        if any(passed_on(split_words(line)) for line in lines):
            raise Unsupported(f"GRUB legacy or pv-grub, and not /{name}", f"the `kernel` lines of /{legacy}")
    # Equal words alone prove nothing: rEFInd, for one, copies them once and never looks again.
    may_pass_on = loader == _KEXEC or any(map(root.exists, _XEN_OR_KEXEC))
    if not may_pass_on or not any(passed_on(entry.words) for entry in entries):
        raise _started_elsewhere(name, running)


def check_started_by_systemd_boot(root: Root, name: str, entries: Sequence[BootEntry]) -> None:
    """Refuses unless systemd-boot started the running kernel.

    systemd-boot leaves its name in an EFI variable. Where EFI variables cannot be read, only root= is compared.
    """
    if not root.names("sys/firmware/efi/efivars"):
        check_same_root(root, name, [entry.words for entry in entries])
    elif running_words(root) and not systemd_boot_variable(root, "LoaderInfo").startswith("systemd-boot"):
        raise _started_elsewhere(name, running_words(root))


def check_same_root(root: Root, name: str, entries: Sequence[List[str]]) -> None:
    """Refuses if the running kernel and the entries both have root=, and no value is the same."""
    running = running_words(root)
    booted = set(with_keys(running, {"root"}))
    offered = {word for words in entries for word in with_keys(words, {"root"})}
    if booted and offered and not booted & offered:
        raise _started_elsewhere(name, running)


def running_words(root: Root) -> List[str]:
    """Returns the running kernel's arguments, or an empty list if they are unknown.

    They are unknown in a chroot, where /proc/cmdline describes another system.
    """
    try:
        in_chroot = root.directory == "/" and not os.path.samefile("/proc/1/root", "/")
    except OSError:
        in_chroot = False
    return [] if in_chroot else split_words(root.text("proc/cmdline") or "")


def _is_local(image: str, kernels: Sequence[str]) -> bool:
    """Returns whether `image`, the value of BOOT_IMAGE=, is a kernel of this system.

    The running kernel's entry may have been removed since the boot. Then another entry has its directory or its file
    name.
    """
    if re.match(r"\((?:tftp|http|pxe|net)", image):
        return False

    def directory_and_file(path: str) -> Tuple[str, str]:
        without_device = re.sub(r"^\(.*?\)", "", canonical(path))
        return os.path.split(without_device)

    booted_directory, booted_file = directory_and_file(image)
    offered = map(directory_and_file, kernels)
    # A directory with a GRUB variable in it is not expanded here, and so may be any.
    return any(directory == booted_directory or file == booted_file or "$" in directory for directory, file in offered)


def _started_elsewhere(name: str, running: Sequence[str]) -> Refusal:
    return QuotingRefusal(
        f"The running kernel was not started from /{name}, to judge by /proc/cmdline. Another bootloader, the "
        "provider, the hypervisor or a network boot supplies the kernel, so set the arguments there, or have it start "
        "this system's bootloader. If the entries were changed since the last boot, reboot first.",
        Code.UNSUPPORTED_BOOTLOADER,
        f"The running kernel's command line: {' '.join(running)}",
    )
