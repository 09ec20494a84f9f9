"""The kinds of machine that the lab can be."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.lab.image import image
from tests.lab.images import bootloaders, hypervisors
from tests.lab.images.ostree import ostree

INVARIANT_CPU = "qemu64,+rdtscp,+invtsc,x-force-features=on"
HYPERVISOR_CPU = f"{INVARIANT_CPU},+svm,+npt"
UEFI = ("-bios", "/usr/share/ovmf/OVMF.fd")

# rootfs/etc/default/grub says why these are here.
QUICK = "quiet norandmaps mitigations=off cryptomgr.notests"
DIRECT_ARGUMENTS = f"root=/dev/vda1 console=ttyS0 maxcpus=1 {QUICK}"
# Without maxcpus=1, since a dom0 cannot bring the other CPU online later.
DOM0_ARGUMENTS = f"root=/dev/vda1 console=hvc0 {QUICK}"
# Each port access leaves an inner guest, and a full PCI scan makes tens of thousands.
FEW_EXITS = "pci=noearly,lastbus=0 nokaslr i8042.noaux i8042.nokbd"


@dataclass(frozen=True)
class Profile:
    cpu: str
    boots_on: str
    memory_mib: int = 512
    cpus: int = 2
    image: Callable = image
    architecture: str = "x86_64"
    machine: tuple = ()  # more arguments for QEMU
    kernel_arguments: str = ""  # if given, QEMU loads the kernel itself
    xen: bool = False
    inner_guest: tuple = ()  # if given, the machine is a hypervisor, and runs `inner-guest start` with these
    setup: str = ""  # a command to run once, before a reboot

    def qemu_command(self):
        files = self.image()
        command = [f"qemu-system-{self.architecture}", *self.machine]
        command += ["-cpu", self.cpu, "-smp", str(self.cpus), "-m", str(self.memory_mib)]
        if self.xen:
            command += ["-kernel", f"{files}/xen.elf", "-append", "console=com1 dom0_mem=512M bootscrub=0"]
            command += ["-initrd", f"{files}/vmlinuz {DOM0_ARGUMENTS},{files}/initrd.img"]
        elif self.kernel_arguments:
            command += ["-kernel", f"{files}/vmlinuz", "-initrd", f"{files}/initrd.img"]
            command += ["-append", self.kernel_arguments]
        return command


def on_uefi(image):
    return Profile(INVARIANT_CPU, boots_on="hpet", image=image, machine=UEFI)


def under_kvm(cpu, boots_on, hypervisor_source="tsc", image=hypervisors.kvm):
    return Profile(
        HYPERVISOR_CPU,
        boots_on,
        memory_mib=1024,
        image=image,
        kernel_arguments=f"{DIRECT_ARGUMENTS} clocksource={hypervisor_source}",
        inner_guest=(f"{DIRECT_ARGUMENTS} {FEW_EXITS}", cpu),
    )


PROFILES = {
    # constant_tsc and nonstop_tsc. Also offers hpet and acpi_pm.
    "invariant": Profile(INVARIANT_CPU, boots_on="tsc"),
    # Two AMD CPUs without those flags: the kernel marks the TSC unstable as it boots.
    "demoted": Profile("qemu64,+rdtscp", boots_on="hpet"),
    # A paravirtual dom0 under a real Xen, booted without GRUB. Also offers xen.
    "xen": Profile(INVARIANT_CPU, boots_on="tsc", memory_mib=768, xen=True),
    "uefi-grub": on_uefi(bootloaders.uefi_grub),
    "grub-entries": on_uefi(bootloaders.grub_entries),
    "systemd-boot": on_uefi(bootloaders.systemd_boot),
    "ostree": on_uefi(ostree),
    # KVM sets the stable bit only while its own clocksource is tsc. By default it hides the invariant TSC.
    "kvm-clock": under_kvm("host", boots_on="kvm-clock"),
    # With an invariant TSC the kernel prefers tsc. Also offers kvm-clock, without the stable bit.
    "kvm-clock-unstable": under_kvm("host,+invtsc", boots_on="tsc", hypervisor_source="hpet"),
}
