# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "KVM guest with no stable bit but an invariant TSC, on a kernel too old to prefer tsc by itself"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "kvm-clock\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "kvm-clock tsc acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-4.19.0-27-cloud-amd64 root=LABEL=root ro console=ttyS0\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: AuthenticAMD
    model name	: AMD EPYC 7282 16-Core Processor
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc tsc_known_freq hypervisor

    processor	: 1
    vendor_id	: AuthenticAMD
    model name	: AMD EPYC 7282 16-Core Processor
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc tsc_known_freq hypervisor
  proc/sys/kernel/osrelease: "4.19.0-27-cloud-amd64\n"
  etc/os-release: |
    ID=debian
    VERSION_ID="10"
  sys/class/dmi/id/sys_vendor: "QEMU\n"
  sys/class/dmi/id/product_name: "Standard PC (Q35 + ICH9, 2009)\n"
  sos_commands/kernel/dmesg: |
    Mar 09 06:12:40 node7 kernel: Linux version 4.19.0-27-cloud-amd64 (builder@build.example) (gcc) #1 SMP
    Mar 09 06:12:40 node7 kernel: Command line: BOOT_IMAGE=/boot/vmlinuz-4.19.0-27-cloud-amd64 root=LABEL=root ro console=ttyS0
    Mar 09 06:12:40 node7 kernel: Hypervisor detected: KVM
    Mar 09 06:12:40 node7 kernel: kvm-clock: Using msrs 4b564d01 and 4b564d00
    Mar 09 06:12:40 node7 kernel: clocksource: kvm-clock: mask: 0xffffffffffffffff max_cycles: 0x1cd42e4dffb, max_idle_ns: 881590591483 ns
    Mar 09 06:12:40 node7 kernel: tsc: Detected 2394.454 MHz processor
    Mar 09 06:12:40 node7 kernel: clocksource: tsc-early: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    Mar 09 06:12:40 node7 kernel: clocksource: Switched to clocksource kvm-clock
    Mar 09 06:12:40 node7 kernel: clocksource: acpi_pm: mask: 0xffffff max_cycles: 0xffffff, max_idle_ns: 2085701024 ns
    Mar 09 06:12:40 node7 kernel: clocksource: tsc: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    Mar 09 06:12:41 node7 kernel: Unstable clock detected, switching default tracing clock to "global"
                                  If you want to keep using the local clock, then add:
                                    "trace_clock=local"
                                  on the kernel command line
expect:
  current: kvm-clock
  verdict: slow
  tsc.state: available
  advice.action: switch
  advice.target: tsc
  platform.hypervisor: kvm
  findings: [faster_source_available]
  not_findings: [paravirt_clock_slow, tsc_demoted]
