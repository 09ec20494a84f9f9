"""The base image with another suite's kernel in place of its own."""

import lzma
import re
import shutil

from tests.lab.downloads import apt_for
from tests.lab.image import make_disk
from tests.lab.images.variant import install_bootloader, kernel_release, variant
from tests.lab.packages import KEPT_MODULES
from tests.lab.tools import run


def unpack_kernel(suite, architecture, tree):
    """The cloud kernel, which is the smallest. Newer suites split it into several packages."""
    with apt_for(suite, architecture) as apt:
        needed = apt.needed_for(f"linux-image-cloud-{architecture}")
        apt.unpack([name for name in needed if re.match(r"linux-(image|binary|modules)-\d", name)], tree)


def copy_modules(tree, root):
    """Only those that the lab needs, and uncompressed, since an initramfs here loads no others. Returns the release."""
    (source,) = tree.glob("**/lib/modules/*")
    target = root / "lib/modules" / source.name
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.ko", "*.ko.xz"), symlinks=True)
    for module in (path for name in KEPT_MODULES for path in source.rglob(f"{name}.ko*")):
        content = lzma.decompress(module.read_bytes()) if module.suffix == ".xz" else module.read_bytes()
        (target / str(module.relative_to(source)).removesuffix(".xz")).write_bytes(content)
    run("depmod", "--basedir", root, source.name)
    return source.name


def build_with_kernel(suite, directory, root):
    old = kernel_release(root)
    run("rm", "-r", root / "lib/modules" / old, *root.glob(f"boot/*-{old}"))
    tree = directory / "kernel"
    unpack_kernel(suite, "amd64", tree)
    release = copy_modules(tree, root)
    shutil.copyfile(next(path for path in tree.rglob("vmlinuz*") if path.is_file()), root / f"boot/vmlinuz-{release}")
    shutil.rmtree(tree)
    run("chroot", root, "update-tirfs", "-k", release)
    make_disk(root, directory / "disk.raw")
    install_bootloader(root, directory)


@variant()
def kernel_5_10(directory, root):
    build_with_kernel("bullseye", directory, root)


@variant()
def newest_kernel(directory, root):
    build_with_kernel("sid", directory, root)
