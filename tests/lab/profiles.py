"""The kinds of machine that the lab can be."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.lab.image import image
from tests.lab.images import bootloaders, kernels, kvm
from tests.lab.images.arm64 import arm64
from tests.lab.images.hardened import hardened
from tests.lab.images.kubernetes import kubernetes_node
from tests.lab.images.ostree import ostree
from tests.lab.images.suites import of_suite
from tests.lab.images.xen import xen_host

INVARIANT_CPU = "qemu64,+rdtscp,+invtsc,x-force-features=on"
HYPERVISOR_CPU = f"{INVARIANT_CPU},+svm,+npt"
UEFI = ("-bios", "/usr/share/ovmf/OVMF.fd")
# With Microsoft's keys enrolled. The firmware protects them in the CPU's system management mode.
SECURE_BOOT = (
    *("-machine", "q35,smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on"),
    *("-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.ms.fd"),
    *("-drive", "if=pflash,format=raw,snapshot=on,file=/usr/share/OVMF/OVMF_VARS_4M.ms.fd"),
)

# rootfs/etc/default/grub says why these are here.
QUICK = "quiet norandmaps mitigations=off cryptomgr.notests"
DIRECT_ARGUMENTS = f"root=/dev/vda1 console=ttyS0 maxcpus=1 {QUICK}"
# Without maxcpus=1, since a dom0 cannot bring the other CPU online later.
DOM0_ARGUMENTS = f"root=/dev/vda1 console=hvc0 {QUICK}"
# Each port access leaves an inner guest, and a full PCI scan makes tens of thousands.
FEW_EXITS = "pci=noearly,lastbus=0 nokaslr i8042.noaux i8042.nokbd"
HYPERV_CPU = "host,kvm=off,hv_time,hv_frequencies,hv_relaxed,hv_vpindex"
# Tells the kernel four fifths of the rate that it measured, so that its clock runs a quarter too fast.
MISSTATE_TSC_RATE = r"""
khz=$(awk '/^cpu MHz/ {printf "%d", $4 * 800; exit}' /proc/cpuinfo)
sed -i "s/^GRUB_CMDLINE_LINUX=./&tsc_early_khz=$khz tsc=reliable /" /etc/default/grub && update-grub
"""
# As on most modern servers. Where there is a watchdog, it finds a large skew before anything of ours does.
NO_WATCHDOG = 'sed -i "s/^GRUB_CMDLINE_LINUX=./&tsc=nowatchdog /" /etc/default/grub && update-grub'
# Without maxcpus=1, as for DOM0_ARGUMENTS.
BOOT_XEN = f"""
gzip </xen.elf >/boot/xen-4.17-amd64.gz && chmod +x /etc/grub.d/20_linux_xen && cat >>/etc/default/grub <<END
GRUB_DEFAULT="Debian GNU/Linux, with Xen hypervisor"
GRUB_CMDLINE_XEN="console=com1 dom0_mem=512M bootscrub=0"
GRUB_CMDLINE_LINUX="console=hvc0 {QUICK.removeprefix("quiet ")}"
END
update-grub
"""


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
    launcher: tuple = ()  # words before QEMU's own

    def qemu_command(self):
        files = self.image()
        command = [*self.launcher, f"qemu-system-{self.architecture}", *self.machine]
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


def running(suite):
    return Profile(INVARIANT_CPU, "tsc", image=of_suite(suite), kernel_arguments=f"{DIRECT_ARGUMENTS} tsc=nowatchdog")


def under_kvm(cpu, boots_on, hypervisor_arguments="tsc=reliable", image=kvm.kvm_host):
    """tsc=reliable keeps the hypervisor on tsc however busy this machine is, and with that the stable bit set."""
    return Profile(
        HYPERVISOR_CPU,
        boots_on,
        memory_mib=1024,
        cpus=3,  # inner-guest leaves the first one out
        image=image,
        kernel_arguments=f"{DIRECT_ARGUMENTS} {hypervisor_arguments}",
        inner_guest=(f"{DIRECT_ARGUMENTS} {FEW_EXITS}", cpu),
    )


def under_xen(*settings):
    return Profile(
        HYPERVISOR_CPU,
        boots_on="xen",
        memory_mib=1280,
        image=xen_host,
        xen=True,
        inner_guest=(f"root=/dev/xvda1 console=hvc0 {QUICK} {FEW_EXITS}", *settings),
    )


PROFILES = {
    # constant_tsc and nonstop_tsc. Also offers hpet and acpi_pm.
    "invariant": Profile(INVARIANT_CPU, boots_on="tsc"),
    # Two AMD CPUs without those flags: the kernel marks the TSC unstable as it boots.
    "demoted": Profile("qemu64,+rdtscp", boots_on="hpet"),
    # A paravirtual dom0 under a real Xen, booted without GRUB. Also offers xen.
    "xen": Profile(INVARIANT_CPU, boots_on="tsc", memory_mib=768, xen=True),
    "xen-grub": Profile(INVARIANT_CPU, boots_on="tsc", memory_mib=768, setup=BOOT_XEN),
    "uefi-grub": on_uefi(bootloaders.uefi_grub),
    "grub-entries": on_uefi(bootloaders.grub_entries),
    "systemd-boot": on_uefi(bootloaders.systemd_boot),
    "ostree": on_uefi(ostree),
    # SELinux starts permissive, since Debian's policy does not know the lab's own service. A test enforces it.
    "hardened": Profile(INVARIANT_CPU, boots_on="hpet", image=hardened, machine=SECURE_BOOT),
    # KVM sets the stable bit only while its own clocksource is tsc. By default it hides the invariant TSC.
    "kvm-clock": under_kvm("host", boots_on="kvm-clock"),
    # With an invariant TSC the kernel prefers tsc. Also offers kvm-clock, without the stable bit.
    "kvm-clock-unstable": under_kvm("host,+invtsc", boots_on="tsc", hypervisor_arguments="clocksource=hpet"),
    # KVM poses as Hyper-V. The newest kernel lists the MSR beside the TSC page.
    "hyperv": under_kvm(HYPERV_CPU, "hyperv_clocksource_tsc_page", image=kvm.kvm_host_with_newest_guest),
    "xen-pvh": under_xen("type='pvh'", "kernel='/srv/vmlinux'"),
    "xen-hvm": under_xen("type='hvm'", "kernel='/srv/vmlinuz'", "vga='none'", "vnc=0"),
    "kernel-5.10": Profile(INVARIANT_CPU, boots_on="tsc", image=kernels.kernel_5_10),
    "kernel-newest": Profile(INVARIANT_CPU, boots_on="tsc", image=kernels.newest_kernel),
    "systemd-247": running("bullseye"),
    "systemd-257": running("trixie"),
    # The Go programs need the instructions of x86-64-v2.
    "kubernetes": Profile(
        f"{INVARIANT_CPU},+ssse3,+sse4.1,+sse4.2,+popcnt",
        boots_on="tsc",
        memory_mib=2048,
        image=kubernetes_node,
        kernel_arguments=f"{DIRECT_ARGUMENTS} tsc=nowatchdog",
    ),
    "8-cpus": Profile(INVARIANT_CPU, boots_on="tsc", cpus=8, setup=NO_WATCHDOG),
    "no-watchdog": Profile(INVARIANT_CPU, boots_on="tsc", setup=NO_WATCHDOG),
    "isolated": Profile(INVARIANT_CPU, boots_on="tsc", cpus=3, setup=NO_WATCHDOG.replace("&", "&isolcpus=2 ", 1)),
    "wrong-rate": Profile(INVARIANT_CPU, boots_on="tsc", setup=MISSTATE_TSC_RATE),
    # 2% fast. Within 1%, the kernel's refined calibration would replace the argument.
    "slightly-wrong-rate": Profile(INVARIANT_CPU, boots_on="tsc", setup=MISSTATE_TSC_RATE.replace("* 800", "* 980")),
    "arm64": Profile(
        "neoverse-n1",
        boots_on="arch_sys_counter",
        image=arm64,
        architecture="aarch64",
        machine=("-machine", "virt"),
        kernel_arguments=f"console=ttyAMA0 {QUICK}",
    ),
}
