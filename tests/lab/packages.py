"""Debian's packages for the guest, unpacked and configured, as a tar file. The only step that downloads."""

import os

from tests.lab.cache import cached
from tests.lab.errors import LabError
from tests.lab.tools import run

SUITE = "bookworm"
XEN = "xen-hypervisor-4.17-amd64"

# No udev or initramfs-tools: under emulation they would be most of a boot.
PACKAGES = [
    "tiny-initramfs",
    "linux-image-amd64",
    "grub-pc",
    "systemd-sysv",
    "dbus",
    "openssh-server",
    "python3",
    "iproute2",
    "procps",
    "strace",
    "sudo",
]
MODULES = ["virtio_pci", "virtio_blk", "virtio_net", "crc32c_generic", "ext4"]

KERNEL = "/lib/modules/*/kernel"
LEFT_OUT = ["/usr/share/doc/*", "/usr/share/locale/*", "/usr/share/man/*", f"{KERNEL}/*.ko"]
KEPT_MODULES = [
    *("virtio*", "*failover", "ext4", "jbd2", "mbcache", "crc16", "crc32c*"),
    *("fat", "vfat", "nls_ascii", "nls_cp437", "nls_utf8", "efivarfs"),  # for UEFI
    *("kvm", "kvm-amd", "irqbypass", "ccp", "rng-core", "tun", "xen*"),  # for a guest that runs a guest
]
KEPT = [f"{KERNEL}/*/{name}.ko" for name in KEPT_MODULES]

CONFIGURE_INITRAMFS = f"""
mkdir -p "$1/etc/tiny-initramfs"
echo 'AUTO_MODULES=no MICROCODE=no INCLUDE_MODULES={",".join(MODULES)}' >"$1/etc/tiny-initramfs/tiny-initramfs.conf"
"""

# Unpacked and not installed: the package would make Xen every guest's default boot entry.
UNPACK_XEN = f"""
cd "$1/tmp" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get download {XEN} && dpkg-deb -x xen-*.deb xen &&
zcat xen/boot/xen-*.gz >"$1/xen.elf" && rm -r xen*
"""

OPTIONS = [
    "--variant=apt",
    "--architectures=amd64",
    f"--include={','.join(PACKAGES)}",
    *(f"--dpkgopt=path-exclude={pattern}" for pattern in LEFT_OUT),
    *(f"--dpkgopt=path-include={pattern}" for pattern in KEPT),
    "--dpkgopt=force-unsafe-io",
    f"--essential-hook={CONFIGURE_INITRAMFS}",
    f"--customize-hook={UNPACK_XEN}",
    # In a mount namespace of its own, an interrupted build leaves nothing of this machine's mounted.
    "--mode=unshare",
]


def debian_mirror():
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise LabError("apt knows no Debian mirror on this machine. Run apt-get update.")
    return mirrors[0]


def build(directory):
    if os.geteuid() != 0:
        raise LabError("Building the guest image needs root.")
    run("mmdebstrap", *OPTIONS, SUITE, directory / "root.tar", debian_mirror())


def package_archive():
    return cached("packages", (SUITE, OPTIONS), build) / "root.tar"
