# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Sosreport of a classic EC2 Xen HVM guest on xen, with no nonstop_tsc flag"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "xen\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "xen tsc hpet acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-5.10.205-195.807.amzn2.x86_64 root=LABEL=root ro console=ttyS0,115200n8\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) CPU E5-2686 v4 @ 2.30GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc tsc_deadline_timer hypervisor

    processor	: 1
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) CPU E5-2686 v4 @ 2.30GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc tsc_deadline_timer hypervisor
  proc/sys/kernel/osrelease: "5.10.205-195.807.amzn2.x86_64\n"
  etc/os-release: |
    ID=amzn
    VERSION_ID="2"
  sys/class/dmi/id/sys_vendor: "Xen\n"
  sys/class/dmi/id/product_name: "HVM domU\n"
  sys/class/dmi/id/bios_version: "4.11.amazon\n"
  sos_commands/kernel/uname_-a: "Linux node7 5.10.205-195.807.amzn2.x86_64 #1 SMP x86_64 x86_64 x86_64 GNU/Linux\n"
  sos_commands/kernel/dmesg: |
    [    0.000000] Linux version 5.10.205-195.807.amzn2.x86_64 (builder@build.example) (gcc) #1 SMP
    [    0.000000] Command line: BOOT_IMAGE=/boot/vmlinuz-5.10.205-195.807.amzn2.x86_64 root=LABEL=root ro console=ttyS0,115200n8
    [    0.000000] DMI: Xen HVM domU, BIOS 4.11.amazon 08/24/2006
    [    0.000000] Hypervisor detected: Xen HVM
    [    0.000000] Xen version 4.11.
    [    0.000000] tsc: Fast TSC calibration using PIT
    [    0.050000] clocksource: xen: mask: 0xffffffffffffffff max_cycles: 0x1cd42e4dffb, max_idle_ns: 881590591483 ns
    [    0.600000] clocksource: Switched to clocksource xen
    [    0.700000] clocksource: acpi_pm: mask: 0xffffff max_cycles: 0xffffff, max_idle_ns: 2085701024 ns
    [    2.100000] clocksource: tsc: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
expect:
  current: xen
  verdict: slow
  tsc.state: available
  advice.action: switch
  advice.target: tsc
  platform.hypervisor: xen
  findings: [faster_source_available]
  not_findings: [tsc_demoted, log_incomplete]
