# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Healthy Hyper-V guest whose log calls the TSC unstable as a matter of course; dmesg -T saved with CRLF"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "hyperv_clocksource_tsc_page\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "hyperv_clocksource_tsc_page acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-5.14.21-150400.24.100-default root=LABEL=root ro console=ttyS0\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) Platinum 8272CL CPU @ 2.60GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc hypervisor

    processor	: 1
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) Platinum 8272CL CPU @ 2.60GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc hypervisor
  proc/sys/kernel/osrelease: "5.14.21-150400.24.100-default\n"
  etc/os-release: |
    ID=sles
    VERSION_ID="15.4"
  sys/class/dmi/id/sys_vendor: "Microsoft Corporation\n"
  sys/class/dmi/id/product_name: "Virtual Machine\n"
  sos_commands/kernel/dmesg: "[Sun Mar  9 06:12:40 2025] Linux version 5.14.21-150400.24.100-default (builder@build.example) (gcc) #1 SMP\r\n\
    [Sun Mar  9 06:12:40 2025] Command line: BOOT_IMAGE=/boot/vmlinuz-5.14.21-150400.24.100-default root=LABEL=root ro console=ttyS0\r\n\
    [Sun Mar  9 06:12:40 2025] Hypervisor detected: Microsoft Hyper-V\r\n\
    [Sun Mar  9 06:12:40 2025] clocksource: hyperv_clocksource_tsc_page: mask: 0xffffffffffffffff max_cycles: 0x24e6a1710, max_idle_ns: 440795202120 ns\r\n\
    [Sun Mar  9 06:12:40 2025] tsc: Marking TSC unstable due to running on Hyper-V\r\n\
    [Sun Mar  9 06:12:41 2025] clocksource: Switched to clocksource hyperv_clocksource_tsc_page\r\n"
expect:
  current: hyperv_clocksource_tsc_page
  verdict: fast
  tsc.state: absent
  advice.action: none
  advice.target: null
  platform.hypervisor: hyperv
  findings: []
  not_findings: [tsc_demoted, log_incomplete]
