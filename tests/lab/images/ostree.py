"""Debian as an ostree deployment.

As on Fedora CoreOS, /boot is a partition, and GRUB has a fixed menu that reads ostree's entry files.
"""

import re
import shutil

from tests.lab.images import bootloaders, initramfs
from tests.lab.images.variant import add_packages, kernel_release, make_uefi_disk, variant
from tests.lab.packages import MODULES
from tests.lab.tools import run

PREPARE_ROOT = "/usr/lib/ostree/ostree-prepare-root"
MENU = "set timeout=0\ninsmod blsuki\nblscfg\n"

MOUNT_DEPLOYMENT = f"""\
mkdir /run
mount -t tmpfs -o mode=755 tmpfs /run
mount -t ext4 -o noatime /dev/vda1 /sysroot
{PREPARE_ROOT} /sysroot
mount --move /run /sysroot/run
mount --move /dev /sysroot/dev
exec switch_root /sysroot /sbin/init
"""


def add_initramfs(root):
    libraries = re.findall(r"(?<=\s)/\S+", run("chroot", root, "ldd", PREPARE_ROOT))
    programs = [path.lstrip("/") for path in (PREPARE_ROOT, *libraries)]
    kernel = root / "usr/lib/modules" / kernel_release(root)
    initramfs.make_initramfs(kernel / "initramfs.img", root, MODULES, MOUNT_DEPLOYMENT, programs)
    shutil.copyfile(root / "vmlinuz", kernel / "vmlinuz")


def deploy(root):
    """Without these two capabilities ostree can neither freeze this machine's file system nor make files immutable."""
    confined = ["setpriv", "--bounding-set=-sys_admin,-linux_immutable", "chroot", root, "/srv/deploy"]
    run("unshare", "--pid", "--fork", f"--mount-proc={root}/proc", *confined)
    return root / "srv/sysroot"


@variant("ostree", depends_on=[bootloaders, initramfs])
def ostree(directory, root):
    bootloaders.purge_grub(root)
    add_packages(root, "ostree", "ostree-boot", "busybox-static", "udev")  # ostree's units wait for /boot's device
    add_initramfs(root)
    sysroot = deploy(root)
    efi = bootloaders.unpack_grub_with_blscfg(sysroot / "boot", root / "srv/grub")
    (sysroot / "boot/grub/grub.cfg").write_text(MENU)
    boot = root / "srv/boot.raw"
    run("mke2fs", "-q", "-t", "ext4", "-d", sysroot / "boot", boot, "256M")
    shutil.rmtree(sysroot / "boot")
    (sysroot / "boot").mkdir()
    make_uefi_disk(sysroot, directory / "disk.raw", efi, ("linux", boot))
