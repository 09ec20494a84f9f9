# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Xen guest moved to tsc through sysfs; its next boot returns to xen"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "tsc\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "xen tsc hpet acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-5.4.0-1103-aws root=LABEL=root ro console=ttyS0\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) CPU E5-2676 v3 @ 2.40GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc tsc_deadline_timer hypervisor

    processor	: 1
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) CPU E5-2676 v3 @ 2.40GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc tsc_deadline_timer hypervisor
  proc/sys/kernel/osrelease: "5.4.0-1103-aws\n"
  etc/os-release: |
    ID=ubuntu
    VERSION_ID="18.04"
  sys/class/dmi/id/sys_vendor: "Xen\n"
  sys/class/dmi/id/product_name: "HVM domU\n"
  sys/class/dmi/id/bios_version: "4.11.amazon\n"
  sys/hypervisor/type: "xen\n"
  sos_commands/kernel/dmesg: |
    [Sun Mar  9 06:12:40 2025] Linux version 5.4.0-1103-aws (builder@build.example) (gcc) #1 SMP
    [Sun Mar  9 06:12:40 2025] Command line: BOOT_IMAGE=/boot/vmlinuz-5.4.0-1103-aws root=LABEL=root ro console=ttyS0
    [Sun Mar  9 06:12:40 2025] DMI: Xen HVM domU, BIOS 4.11.amazon 08/24/2006
    [Sun Mar  9 06:12:40 2025] Hypervisor detected: Xen HVM
    [Sun Mar  9 06:12:40 2025] Xen version 4.11.
    [Sun Mar  9 06:12:40 2025] tsc: Fast TSC calibration using PIT
    [Sun Mar  9 06:12:40 2025] clocksource: xen: mask: 0xffffffffffffffff max_cycles: 0x1cd42e4dffb, max_idle_ns: 881590591483 ns
    [Sun Mar  9 06:12:40 2025] clocksource: Switched to clocksource xen
    [Sun Mar  9 06:12:40 2025] clocksource: acpi_pm: mask: 0xffffff max_cycles: 0xffffff, max_idle_ns: 2085701024 ns
    [Sun Mar  9 06:12:42 2025] clocksource: tsc: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    [Sun Mar  9 07:39:31 2025] clocksource: Switched to clocksource tsc
expect:
  current: tsc
  verdict: fast
  tsc.state: in_use
  advice.action: persist
  advice.target: tsc
  platform.hypervisor: xen
  findings: [not_persistent]
  not_findings: [tsc_unguarded]
