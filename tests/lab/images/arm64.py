"""Debian for arm64. Its packages are only unpacked, since their scripts cannot run here. Its init is a script."""

import shutil

from tests.lab.cache import cached
from tests.lab.downloads import apt_for
from tests.lab.image import ROOTFS, image, make_disk
from tests.lab.images import initramfs, kernels
from tests.lab.images.variant import copy_overlay, recipe
from tests.lab.packages import MODULES, SUITE
from tests.lab.tools import run

PACKAGES = ["base-files", "busybox-static", "coreutils", "dash", "grep", "openssh-server", "python3", "strace"]
MOUNT_ROOT = "mount -t ext4 -o noatime /dev/vda1 /sysroot\nexec switch_root /sysroot /sbin/init\n"


def configure(root):
    copy_overlay("arm64", root)
    shutil.copyfile(ROOTFS / "etc/ssh/sshd_config.d/lab.conf", root / "etc/ssh/sshd_config")
    shutil.copyfile(ROOTFS / "etc/python3.11/sitecustomize.py", root / "etc/python3.11/sitecustomize.py")
    run("install", "--mode=644", image() / "key.pub", root / "etc/ssh/authorized_keys")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", root / "etc/ssh/ssh_host_ed25519_key")


def build(directory):
    root, kernel = directory / "root", directory / "kernel"
    with apt_for(SUITE, "arm64") as apt:
        apt.unpack(apt.needed_for(*PACKAGES), root)
    configure(root)
    kernels.unpack_kernel(SUITE, "arm64", kernel)
    release = kernels.copy_modules(kernel, root)
    shutil.copyfile(kernel / f"boot/vmlinuz-{release}", directory / "vmlinuz")
    initramfs.make_initramfs(directory / "initrd.img", root, MODULES, MOUNT_ROOT)
    shutil.copy(image() / "key", directory)
    make_disk(root, directory / "disk.raw")
    run("rm", "-r", root, kernel)


def arm64():
    return cached("image-arm64", recipe(build, ["arm64"], depends_on=[initramfs, kernels]), build)
