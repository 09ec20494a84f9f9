# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Old desktop fallen to refined-jiffies; the demoted tsc is still listed, after jiffies"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "refined-jiffies\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "refined-jiffies jiffies tsc \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-3.16.0-4-amd64 root=LABEL=root ro acpi=off\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: GenuineIntel
    model name	: Intel(R) Core(TM)2 Duo CPU E7500 @ 2.93GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm constant_tsc

    processor	: 1
    vendor_id	: GenuineIntel
    model name	: Intel(R) Core(TM)2 Duo CPU E7500 @ 2.93GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm constant_tsc
  proc/sys/kernel/osrelease: "3.16.0-4-amd64\n"
  etc/os-release: |
    ID=debian
    VERSION_ID="8"
  var/log/dmesg: |
    [    0.000000] Linux version 3.16.0-4-amd64 (builder@build.example) (gcc) #1 SMP
    [    0.000000] Command line: BOOT_IMAGE=/boot/vmlinuz-3.16.0-4-amd64 root=LABEL=root ro acpi=off
    [    0.000000] tsc: Detected 2926.012 MHz processor
    [    0.200000] Switched to clocksource refined-jiffies
    [    1.400000] Switched to clocksource tsc
    [    2.100000] Clocksource tsc unstable (delta = 1840222915 ns)
    [    2.200000] Switched to clocksource refined-jiffies
expect:
  current: refined-jiffies
  verdict: slow
  tsc.state: demoted
  advice.action: platform
  advice.target: null
  platform.hypervisor: none
  findings: [tsc_demoted, coarse_clock]
  not_findings: [faster_source_available]
