"""Images that boot through UEFI. Each has clocksource=hpet among its kernel arguments, for the role to replace."""

import shutil

from tests.lab.downloads import apt_for
from tests.lab.images.variant import add_packages, install_bootloader, make_uefi_disk, variant
from tests.lab.tools import run

GRUB_MODULES = "usr/lib/grub/x86_64-efi"
READ_MENU = "search --file --set=root /boot/grub/grub.cfg\nset prefix=($root)/boot/grub\nconfigfile $prefix/grub.cfg\n"


def purge_grub(root):
    packages = ["grub-pc", "grub-pc-bin", "grub2-common", "grub-common"]
    run("chroot", root, "env", "DEBIAN_FRONTEND=noninteractive", "dpkg", "--purge", *packages)
    run("rm", "-rf", root / "etc/default/grub", root / "etc/grub.d", root / "boot/grub")


def unpack_grub_with_blscfg(boot, scratch):
    """Debian 12's GRUB cannot read entry files, so this takes unstable's. Returns the EFI partition's /EFI."""
    with apt_for("sid") as apt:
        apt.unpack(["grub-efi-amd64-bin", "grub-efi-amd64-unsigned"], scratch)
    efi = scratch / "EFI"
    for name in ("BOOT", "debian"):
        (efi / name).mkdir(parents=True)
    shutil.move(scratch / GRUB_MODULES / "monolithic/grubx64.efi", efi / "BOOT/BOOTX64.EFI")
    (efi / "debian/grub.cfg").write_text(READ_MENU)
    shutil.copytree(scratch / GRUB_MODULES, boot / "grub/x86_64-efi", ignore=shutil.ignore_patterns("monolithic"))
    return efi


@variant("uefi", "uefi-grub")
def uefi_grub(directory, root):
    add_packages(root, "grub-efi-amd64-bin")
    make_uefi_disk(root, directory / "disk.raw")
    install_bootloader(root, directory)


@variant("uefi", "entry-files", "grub-entries")
def grub_entries(directory, root):
    (root / "etc/grub.d/10_linux").chmod(0o644)
    efi = unpack_grub_with_blscfg(root / "boot", directory / "grub")
    make_uefi_disk(root, directory / "disk.raw", efi)
    shutil.rmtree(directory / "grub")
    install_bootloader(root, directory)


@variant("uefi", "entry-files", "systemd-boot")
def systemd_boot(directory, root):
    purge_grub(root)
    add_packages(root, "systemd-boot")
    make_uefi_disk(root, directory / "disk.raw")
    install_bootloader(root, directory)
