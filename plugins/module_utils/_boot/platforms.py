"""Refuses the platforms that kernel_args does not edit, and says how an argument is set on each."""

from .._codes import Code
from .._errors import Refusal
from .system import BOOT_PARTITIONS, System, assignments, systemd_boot_variable

UNIFIED = (
    "a unified kernel image",
    "/etc/kernel/cmdline, then `kernel-install add` for each kernel; or, for a vendor's signed image, an add-on made "
    "with `ukify build --cmdline`",
)
DEPLOYED_OSTREE = ("ostree", "kernel_args without `root` on the running host, or `rpm-ostree kargs` there")

_BY_ID = {
    "flatcar": ("Flatcar's GRUB", "`set linux_append=` in /oem/grub.cfg"),
    "nixos": ("NixOS's generations", "boot.kernelParams, then `nixos-rebuild boot`"),
    "xenenterprise": ("XCP-ng's or XenServer's own menu", "`/opt/xensource/libexec/xen-cmdline --set-dom0`"),
}
# A file that identifies the system, the system's name, and the tool that edits its arguments.
_BY_FILE = (
    ("etc/machine-config-daemon", "OpenShift's machine config operator", "kernelArguments in a MachineConfig"),
    ("etc/kernelstub/configuration", "kernelstub", "`kernelstub --add-options`"),
    ("etc/zipl.conf", "zipl", "`grubby --update-kernel=ALL --args` or /etc/zipl.conf, then `zipl`"),
    ("sys/firmware/opal", "petitboot", "`grubby --update-kernel=ALL --args`, or /etc/default/grub and `update-grub`"),
)
# These count only where no known bootloader is found: they are often left behind.
_OTHER_LOADERS = (
    ("boot/grub/menu.lst", "GRUB legacy", "the `kernel` lines of /boot/grub/menu.lst"),
    ("boot/grub/grub.conf", "GRUB legacy", "`grubby --update-kernel=ALL --args`, which edits /boot/grub/grub.conf"),
    (
        "etc/update-extlinux.conf",
        "extlinux",
        "default_kernel_opts in /etc/update-extlinux.conf, then `update-extlinux`",
    ),
    ("etc/default/u-boot", "U-Boot", "U_BOOT_PARAMETERS in /etc/default/u-boot, then `u-boot-update`"),
    ("boot/boot.scr", "U-Boot", "`bootargs` in the source of /boot/boot.scr, then `mkimage` or `flash-kernel`"),
    ("boot/refind_linux.conf", "rEFInd", "/boot/refind_linux.conf"),
    ("boot/extlinux.conf", "extlinux", "the APPEND lines of /boot/extlinux.conf"),
    ("boot/extlinux/extlinux.conf", "extlinux", "the APPEND lines of /boot/extlinux/extlinux.conf"),
    ("boot/syslinux/syslinux.cfg", "Syslinux", "the APPEND lines of /boot/syslinux/syslinux.cfg"),
    ("boot/firmware/cmdline.txt", "the Raspberry Pi firmware", "/boot/firmware/cmdline.txt"),
    ("boot/cmdline.txt", "the Raspberry Pi firmware", "/boot/cmdline.txt"),
    ("etc/lilo.conf", "LILO", "`append=` in /etc/lilo.conf, then `lilo`"),
)

# The files that show a staged deployment: ostree's first, and then those of bootc with composefs.
_STAGED_SIGNS = (
    "run/ostree/staged-deployment",
    "run/composefs/staged-deployment",
    *(f"{partition}/loader/entries.staged" for partition in BOOT_PARTITIONS),
)


class Unsupported(Refusal):
    def __init__(self, name: str, tool: str) -> None:
        super().__init__(
            f"This system boots through {name}, which kernel_args does not edit. Use {tool}.",
            Code.UNSUPPORTED_BOOTLOADER,
        )


def refuse_managed_elsewhere(system: System) -> None:
    """Refuses a system whose kernel arguments another tool manages, whatever its bootloader."""
    root = system.root
    if system.id in _BY_ID:
        raise Unsupported(*_BY_ID[system.id])
    if system.family == "suse" and "micro" in system.id:
        raise Unsupported("read-only snapshots", "/etc/default/grub, then `transactional-update grub.cfg`")
    for sign, name, tool in _BY_FILE:
        if root.exists(sign):
            raise Unsupported(name, tool)
    install = assignments(root.text("etc/kernel/install.conf") or root.text("usr/lib/kernel/install.conf"))
    if install.get("layout") == "uki" or systemd_boot_variable(root, "StubInfo"):
        raise Unsupported(*UNIFIED)
    loader = assignments(root.text("etc/sysconfig/bootloader")).get("LOADER_TYPE", "grub2")
    if system.family == "suse" and loader not in ("grub2", "grub2-efi"):
        raise Unsupported(f"LOADER_TYPE={loader} in /etc/sysconfig/bootloader", "`update-bootloader --add-option`")


def refuse_other_loader(system: System) -> None:
    for sign, name, tool in _OTHER_LOADERS:
        if system.root.exists(sign):
            raise Unsupported(name, tool)


def refuse_staged_deployment(system: System) -> None:
    for sign in filter(system.root.exists, _STAGED_SIGNS):
        raise Refusal(
            f"A deployment is staged (/{sign}). It boots next, with the arguments that it was staged with. "
            "Reboot into it and run the task again, or on ostree use `rpm-ostree kargs`.",
            Code.DEPLOYMENT_STAGED,
        )
