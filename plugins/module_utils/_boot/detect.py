"""Tells from a system's files which bootloader it uses."""

from typing import List

from .._codes import Code
from .._errors import Refusal
from . import bootc, menu_files, mounts, proxmox
from .bootloader import Bootloader
from .defaults import Defaults
from .entry_loaders import GrubEntries, open_systemd_boot
from .grub_loader import GrubMenus
from .menu_files import MenuFile
from .ostree import Ostree
from .platforms import DEPLOYED_OSTREE, UNIFIED, Unsupported, refuse_managed_elsewhere, refuse_other_loader
from .system import BOOT_PARTITIONS, CMDLINE, GRUB_DEFAULTS, System, systemd_boot_variable


def detect(system: System) -> Bootloader:
    """Returns the system's bootloader. Refuses if it is unsupported, or if it is unclear which one boots."""
    root = system.root
    refuse_managed_elsewhere(system)
    if system.live and root.exists("run/ostree-booted"):
        return Ostree(system)
    if system.live and root.text(proxmox.PARTITION_LIST):
        return proxmox.open_bootloader(system)
    if not system.live and root.exists(proxmox.PARTITION_LIST):
        raise Unsupported(
            "proxmox-boot-tool",
            "kernel_args without `root` on the running host; or /etc/kernel/cmdline (systemd-boot) or "
            f"/{GRUB_DEFAULTS} (GRUB), then `proxmox-boot-tool refresh`",
        )
    if bootc.is_container_image(system):
        return bootc.BootcImage(system)
    if "OSTREE_VERSION" in system.release or root.exists("run/ostree-booted") or root.exists("ostree/deploy"):
        raise Unsupported(*DEPLOYED_OSTREE)
    return _grub_or_systemd_boot(system)


def _grub_or_systemd_boot(system: System) -> Bootloader:
    """Returns GRUB or systemd-boot, for a system that uses none of ostree, bootc and proxmox-boot-tool."""
    root = system.root
    live = system.live
    menus = menu_files.find(system)
    known = [*(menu.name for menu in menus), "boot/grub/grub.cfg", "boot/grub2/grub.cfg"]
    found_menu = next((name for name in known if root.exists(name)), None)
    partitions = [name for name in BOOT_PARTITIONS if system.files.names(f"{name}/loader/entries", ".conf")]
    has_systemd_boot = any(
        root.exists(f"{name}/{sign}") for name in BOOT_PARTITIONS for sign in ("loader/loader.conf", "EFI/systemd")
    )
    has_unified_image = any(
        name.endswith(".efi") for each in BOOT_PARTITIONS for name in root.names(f"{each}/EFI/Linux")
    )

    started_by_systemd_boot = systemd_boot_variable(root, "LoaderInfo").startswith("systemd-boot")
    has_only_systemd_boot = has_systemd_boot and not found_menu
    if started_by_systemd_boot or has_only_systemd_boot:
        if has_unified_image:
            raise Unsupported(*UNIFIED)
        check_boot_is_mounted(system, has_boot_files=bool(partitions) or root.exists("boot/loader"))
        is_image_with_cmdline = not live and root.exists(CMDLINE)  # its first kernel will get an entry from that
        if not partitions and not is_image_with_cmdline:
            raise Unsupported(
                "systemd-boot with no entry file under /efi, /boot or /boot/efi",
                "kernel_args again with its partition mounted; or /etc/kernel/cmdline, then `kernel-install add`",
            )
        return open_systemd_boot(system)
    if has_systemd_boot and partitions and not live:
        raise Refusal(
            f"The image has both a GRUB menu, /{found_menu}, and systemd-boot, in /{partitions[0]}/loader. "
            "Nothing says which will boot. Remove one.",
            Code.AMBIGUOUS_BOOTLOADER,
        )
    if not found_menu:
        refuse_other_loader(system)
        if has_unified_image:
            raise Unsupported(*UNIFIED)
    check_boot_is_mounted(system, has_boot_files=bool(found_menu or partitions))
    is_image_with_grub_defaults = not live and root.exists(GRUB_DEFAULTS)  # its menu may be generated later
    if found_menu or is_image_with_grub_defaults:
        _check_grub_is_the_distributions(system, menus[0], found_menu or menus[0].name)
        return _grub(system, menus)
    if partitions and root.exists(CMDLINE) and not live:
        return open_systemd_boot(system)
    raise Refusal(
        f"No bootloader was found under {root.directory}: no GRUB menu and no boot entries. Mount /boot if there is "
        "one; otherwise the arguments come from outside, such as a hypervisor or a network boot, and are set there.",
        Code.UNSUPPORTED_BOOTLOADER,
    )


def check_boot_is_mounted(system: System, has_boot_files: bool) -> None:
    """Refuses if fstab has a separate /boot that is not mounted. Files in the bare directory do not boot."""
    points = [mount.point for mount in mounts.mounted(system.root)] if system.live else []
    # Where the mounts are unknown, as in an image, the boot files show that /boot is there.
    is_mounted = ("/boot" in points) if points else has_boot_files
    if "/boot" in mounts.fstab(system.root) and not is_mounted:
        raise Refusal(
            "/etc/fstab names a separate /boot, which holds what boots, and it is not mounted. Mount it first.",
            Code.UNSUPPORTED_BOOTLOADER,
        )


def _check_grub_is_the_distributions(system: System, menu: MenuFile, found: str) -> None:
    """Refuses unless the distribution is known, and generates the menu `found` from GRUB's defaults."""
    if not system.family:
        # Some, such as Photon, have a menu that must not be generated.
        raise Unsupported(
            f"GRUB as {system.id or 'an unknown distribution'} sets it up",
            "the way to set kernel arguments that the distribution documents",
        )
    has_no_source = menu.is_written_by_hand() and not system.root.exists(GRUB_DEFAULTS) and not menu.reads_entry_files()
    if found != menu.name or has_no_source:
        raise Unsupported(f"/{found}, a menu that is not generated from /{GRUB_DEFAULTS}", "its `linux` lines")


def _grub(system: System, menus: List[MenuFile]) -> Bootloader:
    """Returns the bootloader for GRUB with entry files, or for GRUB with the entries in its menu."""
    defaults = Defaults(system)
    first = menus[0]
    for other in menus[1:]:
        if other.reads_entry_files() != first.reads_entry_files():
            raise Refusal(
                f"One of /{first.name} and /{other.name} reads boot entry files and the other does not, and either "
                "may boot. Delete the one that is not used.",
                Code.AMBIGUOUS_BOOTLOADER,
            )
    setting = defaults.settings().variables.get("GRUB_ENABLE_BLSCFG")
    is_wanted = (setting == "true") if setting else _entry_files_are_the_default(system)
    turned_on = is_wanted and _generator_knows_entry_files(system)
    if system.files.read(first.name) is None:
        has_entries = system.family == "redhat" and not setting and system.files.names("boot/loader/entries", ".conf")
        if turned_on or has_entries:
            return GrubEntries(system, defaults, menus)
        return GrubMenus(system, defaults, menus)
    if first.reads_entry_files():
        return GrubEntries(system, defaults, menus)
    if turned_on:
        raise Refusal(
            f"/{first.name} reads no boot entry files, but it will once it is regenerated, which changes how the "
            f"host boots. Run grub2-switch-to-blscfg, or set GRUB_ENABLE_BLSCFG=false in /{GRUB_DEFAULTS}.",
            Code.AMBIGUOUS_BOOTLOADER,
        )
    return GrubMenus(system, defaults, menus)


def _generator_knows_entry_files(system: System) -> bool:
    """Returns whether GRUB's generator obeys GRUB_ENABLE_BLSCFG.

    EL7's generator ignores the setting, which a host may get from a template that serves later releases too.
    """
    if system.family != "redhat":
        return False
    script = system.root.text("etc/grub.d/10_linux")
    if script:
        return "GRUB_ENABLE_BLSCFG" in script
    return system.release.get("VERSION_ID", "").partition(".")[0] not in ("7", "2")  # 2 is Amazon's EL7


def _entry_files_are_the_default(system: System) -> bool:
    """Returns whether the generator uses entry files when GRUB_ENABLE_BLSCFG is not set.

    It does from EL9 on, unless the old grubby is installed.
    """
    has_default = 'GRUB_ENABLE_BLSCFG="true"' in (system.root.text("etc/grub.d/10_linux") or "")
    return has_default and not system.root.exists("usr/sbin/new-kernel-pkg")
