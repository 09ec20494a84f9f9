"""Other releases of Debian, for their systemd and their Python. They boot the base image's kernel directly."""

import shutil

from tests.lab.cache import cached
from tests.lab.image import MASKED_UNITS, ROOTFS, image, make_disk
from tests.lab.images.variant import recipe
from tests.lab.packages import LEFT_OUT, debian_mirror
from tests.lab.tools import run

PACKAGES = "systemd-sysv,dbus,openssh-server,python3,iproute2,procps"


def build(suite, directory):
    root = directory / "root"
    options = [f"--include={PACKAGES}", *(f"--dpkgopt=path-exclude={pattern}" for pattern in LEFT_OUT)]
    options += ["--dpkgopt=force-unsafe-io", "--aptopt=Acquire::Check-Valid-Until false"]
    run("mmdebstrap", "--variant=apt", "--mode=unshare", *options, suite, directory / "root.tar", debian_mirror())
    root.mkdir()
    run("tar", "--extract", "--numeric-owner", "--file", directory / "root.tar", "--directory", root)
    for name in ("etc/fstab", "etc/ssh/sshd_config.d/lab.conf", "etc/systemd/system/lab-start.service"):
        run("install", "--mode=644", ROOTFS / name, root / name)
    run("install", "--mode=644", image() / "key.pub", root / "etc/ssh/authorized_keys")
    run("chroot", root, "systemctl", "enable", "lab-start.service")
    run("chroot", root, "systemctl", "mask", *MASKED_UNITS)
    make_disk(root, directory / "disk.raw")
    for name in ("key", "vmlinuz", "initrd.img"):
        shutil.copy(image() / name, directory)
    run("rm", "-r", root, directory / "root.tar")


def of_suite(suite):
    return lambda: cached(f"image-{suite}", recipe(build, [], []), lambda directory: build(suite, directory))
