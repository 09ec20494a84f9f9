"""The steps that the variants of the base image share."""

import functools
import inspect
import shutil
from pathlib import Path

from tests.lab import downloads
from tests.lab.cache import cached
from tests.lab.image import DISK_MIB, configure, image, install_grub
from tests.lab.packages import SUITE, package_archive
from tests.lab.tools import run

OVERLAYS = Path(__file__).with_name("overlays")
ESP_MIB = 128


def variant(*overlays, depends_on=()):
    """Turns `build(directory, root)` into a function that returns its cached directory, as `image` does.

    `root` starts as the base image's files, with the named overlays on top. `depends_on` lists the other modules and
    images that the build uses.
    """

    def decorate(build):
        def build_in(directory):
            root = directory / "root"
            root.mkdir()
            run("tar", "--extract", "--numeric-owner", "--file", package_archive(), "--directory", root)
            configure(root, (image() / "key.pub").read_text())
            for name in overlays:
                copy_overlay(name, root)
            shutil.copy(image() / "key", directory)
            build(directory, root)
            shutil.rmtree(root)

        @functools.wraps(build)
        def directory_of():
            return cached(f"image-{build.__name__}", recipe(build, overlays, depends_on), build_in)

        return directory_of

    return decorate


def recipe(build, overlays, depends_on):
    """All that an image is made from, so that a change to any of it leads to a new build."""
    files = [Path(__file__), *(path for name in overlays for path in overlay_files(name))]
    modules = [downloads, inspect.getmodule(build), *filter(inspect.ismodule, depends_on)]
    return (
        [other().name for other in (image, *filter(callable, depends_on))],
        [(file.name, file.read_bytes()) for file in files],
        [inspect.getsource(module) for module in modules],
    )


def overlay_files(name):
    return sorted(path for path in (OVERLAYS / name).rglob("*") if path.is_file())


def copy_overlay(name, root):
    for source in overlay_files(name):
        mode = "755" if source.read_bytes().startswith(b"#!") else "644"
        run("install", "-D", "--mode", mode, source, root / source.relative_to(OVERLAYS / name))


def add_packages(root, *packages):
    with downloads.apt_for(SUITE, installed_in=root) as apt:
        apt.unpack(apt.needed_for(*packages), root)


def kernel_release(root):
    (modules,) = (root / "usr/lib/modules").iterdir()
    return modules.name


def export_kernel(root, directory):
    """For the boots that bypass the bootloader."""
    for name in ("vmlinuz", "initrd.img"):
        shutil.copyfile(root / "boot" / f"{name}-{kernel_release(root)}", directory / name)


def make_gpt_disk(root, disk, *partitions):
    """The first partition holds `root`. Each further one is given as (type, a file to copy)."""
    run("truncate", f"--size={DISK_MIB}M", disk)
    run("mke2fs", "-q", "-t", "ext4", "-E", f"offset={1 << 20}", "-d", root, disk, f"{DISK_MIB - 1}M")
    table = f"label: gpt\nstart=1MiB, size={DISK_MIB - 1}MiB\n"
    for kind, content in partitions:
        start_mib, size_mib = disk.stat().st_size >> 20, content.stat().st_size >> 20
        table += f"start={start_mib}MiB, size={size_mib}MiB, type={kind}\n"
        run("dd", f"if={content}", f"of={disk}", "bs=1M", f"seek={start_mib}", "conv=sparse")
    run("truncate", "--size=+1M", disk)  # for the table's backup
    run("sfdisk", "--quiet", "--wipe=never", "--wipe-partitions=never", disk, stdin=table)


def make_uefi_disk(root, disk, efi_directory=None, *partitions):
    """The second partition is the EFI partition, on which `efi_directory` becomes /EFI."""
    esp = disk.with_name("esp.raw")
    run("mkfs.fat", "-C", esp, str(ESP_MIB << 10))
    if efi_directory:
        run("mcopy", "-s", "-i", esp, efi_directory, "::EFI")
    make_gpt_disk(root, disk, ("uefi", esp), *partitions)
    esp.unlink()


def install_bootloader(root, directory):
    """Boots the disk once. An overlay may replace what the base image's installation service runs."""
    export_kernel(root, directory)
    install_grub(directory)
