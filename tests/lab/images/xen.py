"""Images of a Xen dom0 that can start a guest, and of that guest."""

import lzma
import shutil

from tests.lab.image import make_disk
from tests.lab.images import hypervisor
from tests.lab.images.variant import add_packages, export_kernel, kernel_release, variant
from tests.lab.tools import run

XZ_MAGIC = b"\xfd7zXZ\0"


@variant("xen-guest")
def xen_guest(directory, root):
    settings = root / "etc/tiny-initramfs/tiny-initramfs.conf"
    settings.write_text(settings.read_text().replace("INCLUDE_MODULES=", "INCLUDE_MODULES=xen-blkfront,xen-netfront,"))
    run("chroot", root, "update-tirfs", "-k", kernel_release(root))
    export_kernel(root, directory)
    make_disk(root, directory / "disk.raw")


@variant("hypervisor", "xen", depends_on=[hypervisor, xen_guest])
def xen_host(directory, root):
    add_packages(root, "xen-utils-4.17", "qemu-system-xen", "seabios")
    run("rm", *root.glob("lib/systemd/system/*.wants/systemd-udev*"))  # udev is a dependency, and would rename eth0
    shutil.copyfile(root / "xen.elf", directory / "xen.elf")
    # A PVH guest starts from the uncompressed kernel, and to decompress it under emulation is slow.
    packed = (xen_guest() / "vmlinuz").read_bytes()
    (root / "srv/vmlinux").write_bytes(lzma.LZMADecompressor().decompress(packed[packed.index(XZ_MAGIC) :]))
    hypervisor.make_hypervisor(directory, root, xen_guest())
