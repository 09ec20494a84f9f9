# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Sosreport with tsc gone from the list and a ring buffer that has lost the reason"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "hpet\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "hpet acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-4.18.0-513.24.1.el8_9.x86_64 root=LABEL=root ro crashkernel=auto\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: AuthenticAMD
    model name	: AMD EPYC 7402P 24-Core Processor
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc

    processor	: 1
    vendor_id	: AuthenticAMD
    model name	: AMD EPYC 7402P 24-Core Processor
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc
  proc/sys/kernel/osrelease: "4.18.0-513.24.1.el8_9.x86_64\n"
  etc/os-release: |
    ID=almalinux
    VERSION_ID="8.9"
  sys/class/dmi/id/sys_vendor: "Example Systems\n"
  sys/class/dmi/id/product_name: "R240\n"
  sos_commands/kernel/uname_-a: "Linux node7 4.18.0-513.24.1.el8_9.x86_64 #1 SMP x86_64 x86_64 x86_64 GNU/Linux\n"
  sos_commands/kernel/dmesg: |
    [7340211.500000] br0: port 3(veth41c0) entered disabled state
    [7340212.100000] device veth41c0 left promiscuous mode
    [7351870.900000] hrtimer: interrupt took 48211 ns
    [7360004.200000] br0: port 3(veth77ab) entered forwarding state
expect:
  current: hpet
  verdict: slow
  tsc.state: demoted
  advice.action: measure
  advice.target: null
  platform.hypervisor: none
  findings: [tsc_demoted, log_incomplete]
  not_findings: [tsc_out_of_sync]
