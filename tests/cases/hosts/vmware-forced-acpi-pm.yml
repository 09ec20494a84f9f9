# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Sosreport of an EL7 VMware guest that inherited clocksource=acpi_pm from an EL5 template"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "acpi_pm\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "tsc hpet acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-3.10.0-1160.119.1.el7.x86_64 root=LABEL=root ro divider=10 clocksource=acpi_pm\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc tsc_reliable nonstop_tsc hypervisor

    processor	: 1
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc tsc_reliable nonstop_tsc hypervisor
  proc/sys/kernel/osrelease: "3.10.0-1160.119.1.el7.x86_64\n"
  etc/os-release: |
    ID=centos
    VERSION_ID="7"
  sys/class/dmi/id/sys_vendor: "VMware, Inc.\n"
  sys/class/dmi/id/product_name: "VMware Virtual Platform\n"
  sos_commands/kernel/uname_-a: "Linux node7 3.10.0-1160.119.1.el7.x86_64 #1 SMP x86_64 x86_64 x86_64 GNU/Linux\n"
  sos_commands/kernel/dmesg: |
    [    0.000000] Linux version 3.10.0-1160.119.1.el7.x86_64 (builder@build.example) (gcc) #1 SMP
    [    0.000000] Command line: BOOT_IMAGE=/boot/vmlinuz-3.10.0-1160.119.1.el7.x86_64 root=LABEL=root ro divider=10 clocksource=acpi_pm
    [    0.000000] Hypervisor detected: VMware
    [    0.000000] tsc: Detected 2394.374 MHz processor
    [    0.700000] Switched to clocksource hpet
    [    0.800000] Switched to clocksource acpi_pm
expect:
  current: acpi_pm
  verdict: slow
  tsc.state: available
  advice.action: boot_args
  advice.target: tsc
  platform.hypervisor: vmware
  findings: [forced_by_boot_arg]
  not_findings: [tsc_demoted]
