"""Images of an emulated hypervisor. The second partition is the disk of the inner guest, which is the one under test.

Each has a command `inner-guest`, with the actions start, pause and resume.
"""

import shutil

from tests.lab.image import image
from tests.lab.images.variant import add_packages, export_kernel, make_gpt_disk, variant


def make_hypervisor(directory, root, inner_image):
    for name in ("vmlinuz", "initrd.img"):
        shutil.copyfile(inner_image / name, root / "srv" / name)
    export_kernel(root, directory)
    make_gpt_disk(root, directory / "disk.raw", ("linux", inner_image / "disk.raw"))


@variant("hypervisor", "kvm")
def kvm(directory, root):
    add_packages(root, "qemu-system-x86")
    make_hypervisor(directory, root, image())
