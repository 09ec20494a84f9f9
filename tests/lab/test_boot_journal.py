"""A separate, journalled /boot in a guest, read from outside by GRUB's own file system drivers."""

import shutil

import pytest

from tests.lab.cache import cached
from tests.lab.downloads import apt_for
from tests.lab.packages import SUITE
from tests.lab.tools import run
from tests.support.boot import TSC
from tests.support.boot_guest import PYTHON, copy_module_utils, kernel_args

pytestmark = pytest.mark.slow

MODULES = ("loop", "libcrc32c", "xfs")
MOVE_BOOT = """
set -e; cd /var/tmp; tar -x; for module in {modules}; do insmod tools/$module.ko; done
truncate -s 320M boot.raw
LD_LIBRARY_PATH=tools/usr/lib/x86_64-linux-gnu:tools/lib/x86_64-linux-gnu tools/sbin/{mkfs} -q boot.raw
mount -o loop boot.raw /mnt; cp -a /boot/. /mnt; umount /mnt; mount -o loop boot.raw /boot
"""
GRUB_READS = "grub-fstest /var/tmp/boot.raw cat /grub/{name}"
KILLED_WHILE_FROZEN = """
import fcntl, os, signal
from module_utils._boot import journal
from module_utils._root import Root

def ioctl(*arguments, real=fcntl.ioctl, parent=os.getpid()):
    real(*arguments)
    if os.getpid() == parent:
        print("frozen", flush=True)
        os.killpg(0, signal.SIGKILL)

fcntl.ioctl = ioctl
journal.flush(Root("/"), "boot/grub/grub.cfg")
"""


def file_system_tools(release):
    """What the lab's image leaves out, as a tar file."""

    def build(directory):
        with apt_for(SUITE) as apt:
            apt.unpack(["xfsprogs", "libinih1", "liburcu8", "e2fsprogs", "libext2fs2"], directory / "tools")
            apt.unpack([f"linux-image-{release}"], directory / "kernel")
        for name in MODULES:
            shutil.copy(next((directory / "kernel").rglob(f"{name}.ko")), directory / "tools")
        run("tar", "--create", "--file", "tools.tar", "--exclude", "share", "tools", cwd=directory)
        run("rm", "-r", "tools", "kernel", cwd=directory)

    return (cached("file-systems", (release, MODULES), build) / "tools.tar").read_bytes()


def with_separate_boot(lab, kind):
    guest = lab.start("journalled")
    script = MOVE_BOOT.format(modules=" ".join(MODULES), mkfs=f"mkfs.{kind}")
    guest.ssh(script, stdin=file_system_tools(guest.ssh("uname -r")))
    return guest


@pytest.mark.parametrize("kind", ["xfs", "ext4"])
def test_grub_sees_the_new_menu_at_once_and_a_kill_leaves_boot_thawed(lab, ansible, kind):
    guest = with_separate_boot(lab, kind)
    result = kernel_args(ansible, guest, add=TSC)
    assert (result["changed"], result["notes"]) == (True, [])
    assert " ".join(TSC) in guest.ssh(GRUB_READS.format(name="grub.cfg"))

    # An ordinary synced write stays hidden, so the test above can fail.
    guest.ssh("echo new | dd of=/boot/grub/probe conv=fsync")
    assert guest.ssh(GRUB_READS.format(name="probe"), check=False) != "new"

    if kind == "xfs":  # only that is ever frozen
        copy_module_utils(guest)
        assert guest.ssh(f"env {PYTHON} -", stdin=KILLED_WHILE_FROZEN.encode(), check=False) == "frozen"
        guest.ssh("touch /boot/thawed", timeout=60)
