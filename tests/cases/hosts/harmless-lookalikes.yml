# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Healthy host on tsc whose log is full of alarming but harmless lines"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "tsc\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "tsc hpet acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-6.1.0-21-amd64 root=LABEL=root ro quiet\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) CPU E3-1231 v3 @ 3.40GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc

    processor	: 1
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) CPU E3-1231 v3 @ 3.40GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc
  proc/sys/kernel/osrelease: "6.1.0-21-amd64\n"
  etc/os-release: |
    ID=debian
    VERSION_ID="12"
  sys/class/dmi/id/sys_vendor: "Example Systems\n"
  sys/class/dmi/id/product_name: "R240\n"
  sos_commands/kernel/dmesg: |
    2025-03-09T06:12:40.000000+00:00 node7 kernel: Linux version 6.1.0-21-amd64 (builder@build.example) (gcc) #1 SMP
    2025-03-09T06:12:40.000000+00:00 node7 kernel: Command line: BOOT_IMAGE=/boot/vmlinuz-6.1.0-21-amd64 root=LABEL=root ro quiet
    2025-03-09T06:12:40.000000+00:00 node7 kernel: tsc: Fast TSC calibration failed
    2025-03-09T06:12:40.000000+00:00 node7 kernel: [Firmware Bug]: TSC_DEADLINE disabled due to Errata; please update microcode to version: 0x22 (or later)
    2025-03-09T06:12:40.000000+00:00 node7 kernel: tsc: Detected 3392.144 MHz processor
    2025-03-09T06:12:40.110000+00:00 node7 kernel: clocksource: hpet: mask: 0xffffffff max_cycles: 0xffffffff, max_idle_ns: 133484873504 ns
    2025-03-09T06:12:40.130000+00:00 node7 kernel: clocksource: tsc-early: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    2025-03-09T06:12:40.410000+00:00 node7 kernel: clocksource: Switched to clocksource tsc-early
    2025-03-09T06:12:40.450000+00:00 node7 kernel: clocksource: acpi_pm: mask: 0xffffff max_cycles: 0xffffff, max_idle_ns: 2085701024 ns
    2025-03-09T06:12:40.820000+00:00 node7 kernel: sched_clock: Marking stable (811004217, 9120448)->(903551120, -83426455)
    2025-03-09T06:12:41.520000+00:00 node7 kernel: clocksource: tsc: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    2025-03-09T06:12:41.521000+00:00 node7 kernel: clocksource: Switched to clocksource tsc
    2025-03-09T08:44:40.000000+00:00 node7 kernel: clocksource: timekeeping watchdog on CPU1: hpet wd-wd read-back delay of 163219ns
    2025-03-09T08:44:40.000010+00:00 node7 kernel: clocksource: wd-tsc-wd read-back delay of 171040ns, clock-skew test skipped!
    2025-03-09T11:52:51.000000+00:00 node7 kernel: clocksource: Long readout interval, skipping watchdog check: cs_nsec: 1730114520 wd_nsec: 1730113988
    2025-03-09T14:41:02.000000+00:00 node7 kernel: hrtimer: interrupt took 21944 ns
expect:
  current: tsc
  verdict: fast
  tsc.state: in_use
  advice.action: none
  advice.target: null
  platform.hypervisor: none
  findings: [watchdog_skipped]
  not_findings: [tsc_demoted, not_persistent]
