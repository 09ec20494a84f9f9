# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Sosreport of a KVM guest whose host gave no stable bit; tsc is listed but not invariant"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "kvm-clock\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "kvm-clock tsc acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-5.14.0-427.13.1.el9_4.x86_64 root=LABEL=root ro console=ttyS0\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: GenuineIntel
    model name	: Intel Xeon Processor (Cascadelake)
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc tsc_known_freq tsc_deadline_timer hypervisor tsc_adjust

    processor	: 1
    vendor_id	: GenuineIntel
    model name	: Intel Xeon Processor (Cascadelake)
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc tsc_known_freq tsc_deadline_timer hypervisor tsc_adjust
  proc/sys/kernel/osrelease: "5.14.0-427.13.1.el9_4.x86_64\n"
  etc/os-release: |
    ID=rocky
    VERSION_ID="9.4"
  sys/class/dmi/id/sys_vendor: "OpenStack Foundation\n"
  sys/class/dmi/id/product_name: "OpenStack Nova\n"
  sos_commands/kernel/uname_-a: "Linux node7 5.14.0-427.13.1.el9_4.x86_64 #1 SMP x86_64 x86_64 x86_64 GNU/Linux\n"
  sos_commands/kernel/dmesg: |
    [    0.000000] Linux version 5.14.0-427.13.1.el9_4.x86_64 (builder@build.example) (gcc) #1 SMP
    [    0.000000] Command line: BOOT_IMAGE=/boot/vmlinuz-5.14.0-427.13.1.el9_4.x86_64 root=LABEL=root ro console=ttyS0
    [    0.000000] Hypervisor detected: KVM
    [    0.000000] kvm-clock: Using msrs 4b564d01 and 4b564d00
    [    0.002000] clocksource: kvm-clock: mask: 0xffffffffffffffff max_cycles: 0x1cd42e4dffb, max_idle_ns: 881590591483 ns
    [    0.004000] tsc: Detected 2394.454 MHz processor
    [    0.200000] clocksource: tsc-early: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    [    0.500000] clocksource: Switched to clocksource kvm-clock
    [    0.550000] clocksource: acpi_pm: mask: 0xffffff max_cycles: 0xffffff, max_idle_ns: 2085701024 ns
    [    0.600000] clocksource: tsc: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    [    1.300000] Unstable clock detected, switching default tracing clock to "global"
                   If you want to keep using the local clock, then add:
                     "trace_clock=local"
                   on the kernel command line
expect:
  current: kvm-clock
  verdict: slow
  tsc.state: available
  advice.action: platform
  advice.target: null
  platform.hypervisor: kvm
  findings: [paravirt_clock_slow]
  not_findings: [faster_source_available, tsc_demoted]
