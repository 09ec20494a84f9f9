# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "Firmware left the TSCs out of step and the boot check measured it; syslog"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "hpet\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "hpet acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-5.13.19-2-pve root=LABEL=root ro quiet\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: AuthenticAMD
    model name	: AMD Ryzen 7 2700 Eight-Core Processor
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc

    processor	: 1
    vendor_id	: AuthenticAMD
    model name	: AMD Ryzen 7 2700 Eight-Core Processor
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc
  proc/sys/kernel/osrelease: "5.13.19-2-pve\n"
  etc/os-release: |
    ID=debian
    VERSION_ID="11"
  sys/class/dmi/id/sys_vendor: "Example Systems\n"
  sys/class/dmi/id/product_name: "R240\n"
  var/log/dmesg: |
    Mar  9 06:12:40 node7 kernel: [    0.000000] Linux version 5.13.19-2-pve (builder@build.example) (gcc) #1 SMP
    Mar  9 06:12:40 node7 kernel: [    0.000000] Command line: BOOT_IMAGE=/boot/vmlinuz-5.13.19-2-pve root=LABEL=root ro quiet
    Mar  9 06:12:40 node7 kernel: [    0.000000] tsc: Fast TSC calibration using PIT
    Mar  9 06:12:40 node7 kernel: [    0.000000] tsc: Detected 3194.118 MHz processor
    Mar  9 06:12:40 node7 kernel: [    0.110000] clocksource: hpet: mask: 0xffffffff max_cycles: 0xffffffff, max_idle_ns: 133484873504 ns
    Mar  9 06:12:40 node7 kernel: [    0.130000] clocksource: tsc-early: mask: 0xffffffffffffffff max_cycles: 0x2b3e459bf4c, max_idle_ns: 440795289890 ns
    Mar  9 06:12:40 node7 kernel: [    0.190000] TSC synchronization [CPU#0 -> CPU#1]:
    Mar  9 06:12:40 node7 kernel: [    0.190010] Measured 5120448 cycles TSC warp between CPUs, turning off TSC clock.
    Mar  9 06:12:40 node7 kernel: [    0.190020] tsc: Marking TSC unstable due to check_tsc_sync_source failed
    Mar  9 06:12:40 node7 kernel: [    0.400000] clocksource: Switched to clocksource hpet
    Mar  9 06:12:40 node7 kernel: [    0.900000] Unstable clock detected, switching default tracing clock to "global"
    Mar  9 06:12:40 node7 kernel: [    0.900000] If you want to keep using the local clock, then add:
    Mar  9 06:12:40 node7 kernel: [    0.900000]   "trace_clock=local"
    Mar  9 06:12:40 node7 kernel: [    0.900000] on the kernel command line
expect:
  current: hpet
  verdict: slow
  tsc.state: demoted
  advice.action: platform
  advice.target: null
  platform.hypervisor: none
  findings: [tsc_out_of_sync, tsc_demoted]
