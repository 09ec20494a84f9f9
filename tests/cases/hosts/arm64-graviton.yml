# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Sosreport of a healthy arm64 guest; erratum 1418040 touches 32-bit tasks only"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "arch_sys_counter\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "arch_sys_counter \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-6.1.91-99.172.amzn2023.aarch64 root=LABEL=root ro console=ttyS0\n"
  proc/cpuinfo: |
    processor	: 0
    Features	: fp asimd evtstrm aes crc32 cpuid
    CPU implementer	: 0x41
    CPU architecture: 8
    CPU part	: 0xd0c

    processor	: 1
    Features	: fp asimd evtstrm aes crc32 cpuid
    CPU implementer	: 0x41
    CPU architecture: 8
    CPU part	: 0xd0c
  proc/sys/kernel/osrelease: "6.1.91-99.172.amzn2023.aarch64\n"
  etc/os-release: |
    ID=amzn
    VERSION_ID="2023"
  sys/class/dmi/id/sys_vendor: "Amazon EC2\n"
  sys/class/dmi/id/product_name: "c6g.large\n"
  sos_commands/kernel/uname_-a: "Linux node7 6.1.91-99.172.amzn2023.aarch64 #1 SMP aarch64 aarch64 aarch64 GNU/Linux\n"
  sos_commands/kernel/dmesg: |
    [    0.000000] Booting Linux on physical CPU 0x0000000000 [0x413fd0c1]
    [    0.000000] Linux version 6.1.91-99.172.amzn2023.aarch64 (builder@build.example) (gcc) #1 SMP
    [    0.000000] Kernel command line: BOOT_IMAGE=/boot/vmlinuz-6.1.91-99.172.amzn2023.aarch64 root=LABEL=root ro console=ttyS0
    [    0.000000] arch_timer: Enabling local workaround for ARM erratum 1418040
    [    0.000000] clocksource: arch_sys_counter: mask: 0xffffffffffffff max_cycles: 0x588fe9dc0, max_idle_ns: 440795202592 ns
    [    0.060000] clocksource: Switched to clocksource arch_sys_counter
expect:
  current: arch_sys_counter
  verdict: fast
  tsc.state: not_applicable
  advice.action: none
  advice.target: null
  findings: []
  not_findings: [counter_erratum, tsc_demoted]
