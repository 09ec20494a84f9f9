# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "The watchdog gave up an invariant TSC minutes after boot; journalctl -k"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "hpet\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "hpet acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-6.11.4-301.fc41.x86_64 root=LABEL=root ro quiet\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: AuthenticAMD
    model name	: AMD Ryzen 7 7840U
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc

    processor	: 1
    vendor_id	: AuthenticAMD
    model name	: AMD Ryzen 7 7840U
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc
  proc/sys/kernel/osrelease: "6.11.4-301.fc41.x86_64\n"
  etc/os-release: |
    ID=fedora
    VERSION_ID="41"
  sys/class/dmi/id/sys_vendor: "Example Systems\n"
  sys/class/dmi/id/product_name: "R240\n"
  sos_commands/kernel/dmesg: |
    Mar 09 06:12:40 node7 kernel: Linux version 6.11.4-301.fc41.x86_64 (builder@build.example) (gcc) #1 SMP
    Mar 09 06:12:40 node7 kernel: Command line: BOOT_IMAGE=/boot/vmlinuz-6.11.4-301.fc41.x86_64 root=LABEL=root ro quiet
    Mar 09 06:12:40 node7 kernel: tsc: Fast TSC calibration using PIT
    Mar 09 06:12:40 node7 kernel: tsc: Detected 3293.702 MHz processor
    Mar 09 06:12:40 node7 kernel: clocksource: hpet: mask: 0xffffffff max_cycles: 0xffffffff, max_idle_ns: 133484873504 ns
    Mar 09 06:12:40 node7 kernel: clocksource: tsc-early: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    Mar 09 06:12:40 node7 kernel: clocksource: Switched to clocksource tsc-early
    Mar 09 06:12:40 node7 kernel: clocksource: acpi_pm: mask: 0xffffff max_cycles: 0xffffff, max_idle_ns: 2085701024 ns
    Mar 09 06:12:40 node7 kernel: sched_clock: Marking stable (811004217, 9120448)->(903551120, -83426455)
    Mar 09 06:12:41 node7 kernel: clocksource: tsc: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    Mar 09 06:12:41 node7 kernel: clocksource: Switched to clocksource tsc
    Mar 09 06:19:32 node7 kernel: clocksource: timekeeping watchdog on CPU1: Marking clocksource 'tsc' as unstable because the skew is too large:
    Mar 09 06:19:32 node7 kernel: clocksource:                       'hpet' wd_nsec: 503911204 wd_now: 7c41e0 wd_last: e2b17 mask: ffffffff
    Mar 09 06:19:32 node7 kernel: clocksource:                       'tsc' cs_nsec: 506730981 cs_now: 5d1f0a77c20 cs_last: 5d1a6e1b344 mask: ffffffffffffffff
    Mar 09 06:19:32 node7 kernel: clocksource:                       'tsc' is current clocksource.
    Mar 09 06:19:32 node7 kernel: tsc: Marking TSC unstable due to clocksource watchdog
    Mar 09 06:19:32 node7 kernel: TSC found unstable after boot, most likely due to broken BIOS. Use 'tsc=unstable'.
    Mar 09 06:19:32 node7 kernel: sched_clock: Marking unstable (412008113420, 1733902)<-(412031554811, -21707489)
    Mar 09 06:19:32 node7 kernel: clocksource: Checking clocksource tsc synchronization from CPU 1 to CPUs 0.
    Mar 09 06:19:32 node7 kernel: clocksource: Switched to clocksource hpet
expect:
  current: hpet
  verdict: slow
  tsc.state: demoted
  advice.action: reboot
  advice.target: tsc
  platform.hypervisor: none
  findings: [tsc_demoted]
  not_findings: [tsc_out_of_sync, tsc_disabled]
