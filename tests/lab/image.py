"""The guests' disk: Debian with its own kernel and BIOS GRUB, trimmed to boot quickly under emulation."""

import shutil
from pathlib import Path

from tests.lab.cache import cached
from tests.lab.errors import LabError
from tests.lab.packages import package_archive
from tests.lab.tools import run

ROOTFS = Path(__file__).with_name("rootfs")
DISK_MIB = 2048
UNPRIVILEGED_USER = "visitor"

MASKED_UNITS = """
    apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service fstrim.timer
    dev-hugepages.mount dev-mqueue.mount sys-fs-fuse-connections.mount sys-kernel-config.mount sys-kernel-debug.mount
    getty.target kmod-static-nodes.service ldconfig.service modprobe@.service proc-sys-fs-binfmt_misc.automount
    systemd-binfmt.service systemd-firstboot.service systemd-journal-catalog-update.service
    systemd-journal-flush.service systemd-machine-id-commit.service
    systemd-modules-load.service systemd-pstore.service systemd-random-seed.service systemd-sysctl.service
    systemd-sysusers.service systemd-tmpfiles-clean.timer systemd-tmpfiles-setup-dev.service
    systemd-update-done.service systemd-update-utmp.service systemd-update-utmp-runlevel.service
    systemd-user-sessions.service
""".split()  # noqa: SIM905
STARTED_ON_DEMAND = ["dbus.service", "systemd-logind.service"]  # by `shutdown`
UNUSED_GRUB_SCRIPTS = ["05_debian_theme", "20_linux_xen", "30_os-prober", "30_uefi-firmware"]


def configure(root, public_key):
    shutil.copytree(ROOTFS, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for directory in [root, *(root / path.relative_to(ROOTFS) for path in ROOTFS.rglob("*") if path.is_dir())]:
        directory.chmod(0o755)  # not the checkout's modes, which sshd may find too open
    (root / "etc/ssh/authorized_keys").write_text(public_key)
    (root / "etc/ssh/authorized_keys").chmod(0o644)
    (root / "etc/machine-id").write_text("1ab" + "0" * 29 + "\n")
    (root / "etc/apt/sources.list").write_text("")
    (root / "etc/resolv.conf").write_text("")
    run("chroot", root, "usermod", "--shell", "/bin/sh", "root")
    run("chroot", root, "useradd", "--create-home", "--shell", "/bin/sh", "--password", "*", UNPRIVILEGED_USER)
    run("chroot", root, "systemctl", "enable", "lab-start.service")
    run("chroot", root, "systemctl", "mask", *MASKED_UNITS)
    for unit in STARTED_ON_DEMAND:
        (root / "lib/systemd/system/multi-user.target.wants" / unit).unlink()
    for generator in (root / "lib/systemd/system-generators").iterdir():
        if generator.name != "systemd-fstab-generator":
            generator.unlink()
    for script in UNUSED_GRUB_SCRIPTS:
        (root / "etc/grub.d" / script).chmod(0o644)


def make_disk(root, disk):
    with open(disk, "wb") as file:
        file.truncate(DISK_MIB << 20)
    run("sfdisk", "--quiet", disk, stdin="start=2048, type=83, bootable\n")
    run("mke2fs", "-q", "-t", "ext4", "-E", f"offset={1 << 20}", "-d", root, disk, f"{DISK_MIB - 1}M")


def install_grub(directory):
    """The guest does it itself, so that this machine needs no loop device and its own disks are out of reach."""
    console = run(
        "qemu-system-x86_64",
        *("-accel", "tcg", "-m", "512", "-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio"),
        *("-drive", "file=disk.raw,format=raw,if=virtio,cache=unsafe", "-kernel", "vmlinuz", "-initrd", "initrd.img"),
        "-append",
        "root=/dev/vda1 console=ttyS0 quiet norandmaps mitigations=off panic=-1 systemd.unit=lab-install-grub.service",
        cwd=directory,
        timeout=600,
    )
    if "LAB-GRUB-INSTALLED" not in console:
        raise LabError(f"The guest could not install GRUB. Its console:\n{console}")


def build(directory):
    root = directory / "root"
    root.mkdir()
    run("tar", "--extract", "--numeric-owner", "--file", package_archive(), "--directory", root)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", directory / "key")
    configure(root, (directory / "key.pub").read_text())
    for name in ("vmlinuz", "initrd.img", "xen.elf"):
        shutil.copyfile(root / name, directory / name)
    make_disk(root, directory / "disk.raw")
    shutil.rmtree(root)
    install_grub(directory)


def image():
    """A directory with disk.raw, the ssh key, and vmlinuz, initrd.img and xen.elf for boots that bypass GRUB."""
    files = [Path(__file__), *sorted(path for path in ROOTFS.rglob("*") if path.is_file())]
    return cached("image", (package_archive().parent.name, [(file.name, file.read_bytes()) for file in files]), build)
