# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "tsc=unstable withholds an invariant TSC, and hpet=disable defeats clocksource=hpet"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "acpi_pm\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "acpi_pm \n"
  proc/cmdline: "hpet=disable BOOT_IMAGE=/boot/vmlinuz-6.5.0-5-amd64 root=LABEL=root ro tsc=unstable clocksource=hpet\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: AuthenticAMD
    model name	: AMD Ryzen 5 5600H
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc

    processor	: 1
    vendor_id	: AuthenticAMD
    model name	: AMD Ryzen 5 5600H
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc
  proc/sys/kernel/osrelease: "6.5.0-5-amd64\n"
  etc/os-release: |
    ID=debian
    VERSION_ID="12"
  sys/class/dmi/id/sys_vendor: "Example Systems\n"
  sys/class/dmi/id/product_name: "R240\n"
  sos_commands/kernel/dmesg: |
    [    0.000000] Linux version 6.5.0-5-amd64 (builder@build.example) (gcc) #1 SMP
    [    0.000000] Command line: hpet=disable BOOT_IMAGE=/boot/vmlinuz-6.5.0-5-amd64 root=LABEL=root ro tsc=unstable clocksource=hpet
    [    0.000000] tsc: Detected 3293.812 MHz processor
    [    0.030000] tsc: Marking TSC unstable due to boot parameter
    [    0.400000] clocksource: acpi_pm: mask: 0xffffff max_cycles: 0xffffff, max_idle_ns: 2085701024 ns
    [    0.410000] clocksource: Switched to clocksource acpi_pm
    [    0.900000] Unstable clock detected, switching default tracing clock to "global"
                   If you want to keep using the local clock, then add:
                     "trace_clock=local"
                   on the kernel command line
expect:
  current: acpi_pm
  verdict: slow
  tsc.state: absent
  advice.action: boot_args
  advice.target: tsc
  platform.hypervisor: none
  findings: [tsc_disabled, boot_arg_ignored]
  not_findings: [tsc_demoted, forced_by_boot_arg]
