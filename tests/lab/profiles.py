"""The kinds of machine that the lab can be."""

from dataclasses import dataclass

INVARIANT_CPU = "qemu64,+rdtscp,+invtsc,x-force-features=on"
# Without maxcpus=1, since a dom0 cannot bring the other CPU online later.
DOM0_ARGUMENTS = "root=/dev/vda1 console=hvc0 quiet norandmaps mitigations=off cryptomgr.notests"


@dataclass(frozen=True)
class Profile:
    cpu: str
    boots_on: str
    memory_mib: int = 512
    xen: bool = False

    def qemu_arguments(self, image):
        arguments = ["-cpu", self.cpu, "-smp", "2", "-m", str(self.memory_mib)]
        if self.xen:
            arguments += ["-kernel", f"{image}/xen.elf", "-append", "console=com1 dom0_mem=512M bootscrub=0"]
            arguments += ["-initrd", f"{image}/vmlinuz {DOM0_ARGUMENTS},{image}/initrd.img"]
        return arguments


PROFILES = {
    # constant_tsc and nonstop_tsc. Also offers hpet and acpi_pm.
    "invariant": Profile(INVARIANT_CPU, boots_on="tsc"),
    # Two AMD CPUs without those flags: the kernel marks the TSC unstable as it boots.
    "demoted": Profile("qemu64,+rdtscp", boots_on="hpet"),
    # A paravirtual dom0 under a real Xen, booted without GRUB. Also offers xen.
    "xen": Profile(INVARIANT_CPU, boots_on="tsc", memory_mib=768, xen=True),
}
