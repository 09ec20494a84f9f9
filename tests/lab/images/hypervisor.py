"""What the images of an emulated hypervisor share. Its inner guest is the one under test.

Each has a command `inner-guest`, with the actions start, pause and resume.
"""

import shutil

from tests.lab.images.variant import export_kernel, make_gpt_disk


def make_hypervisor(directory, root, inner_image):
    """The inner guest's disk becomes the second partition, and its kernel goes in /srv."""
    for name in ("vmlinuz", "initrd.img"):
        shutil.copyfile(inner_image / name, root / "srv" / name)
    export_kernel(root, directory)
    make_gpt_disk(root, directory / "disk.raw", ("linux", inner_image / "disk.raw"))
