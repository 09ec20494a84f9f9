# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Ordinary KVM guest: files cannot prove that the stable bit is still set, and nothing suggests a switch"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "kvm-clock\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "kvm-clock tsc acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-5.15.0-112-generic root=LABEL=root ro\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: GenuineIntel
    model name	: Intel Xeon Processor (Icelake)
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc tsc_known_freq hypervisor

    processor	: 1
    vendor_id	: GenuineIntel
    model name	: Intel Xeon Processor (Icelake)
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc tsc_known_freq hypervisor
  proc/sys/kernel/osrelease: "5.15.0-112-generic\n"
  etc/os-release: |
    ID=ubuntu
    VERSION_ID="22.04"
  sys/class/dmi/id/sys_vendor: "QEMU\n"
  sys/class/dmi/id/product_name: "Standard PC (Q35 + ICH9, 2009)\n"
  var/log/dmesg: |
    [    0.000000] Linux version 5.15.0-112-generic (builder@build.example) (gcc) #1 SMP
    [    0.000000] Command line: BOOT_IMAGE=/boot/vmlinuz-5.15.0-112-generic root=LABEL=root ro
    [    0.000000] Hypervisor detected: KVM
    [    0.000000] kvm-clock: Using msrs 4b564d01 and 4b564d00
    [    0.002000] clocksource: kvm-clock: mask: 0xffffffffffffffff max_cycles: 0x1cd42e4dffb, max_idle_ns: 881590591483 ns
    [    0.004000] tsc: Detected 2394.454 MHz processor
    [    0.200000] clocksource: tsc-early: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    [    0.500000] clocksource: Switched to clocksource kvm-clock
    [    0.550000] clocksource: acpi_pm: mask: 0xffffff max_cycles: 0xffffff, max_idle_ns: 2085701024 ns
    [    0.600000] clocksource: tsc: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    [    0.900000] sched_clock: Marking stable (811004217, 9120448)->(903551120, -83426455)
expect:
  current: kvm-clock
  verdict: unknown
  tsc.state: available
  advice.action: measure
  advice.target: null
  platform.hypervisor: kvm
  findings: [unproven]
  not_findings: [paravirt_clock_slow, faster_source_available]
