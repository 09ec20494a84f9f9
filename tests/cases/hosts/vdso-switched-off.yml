# Synthetic host; expected values are model-labelled from the tables in docs/reference/findings.md.
about: "On tsc, yet every read is a syscall because of vdso=0; no log was saved"
files:
  sys/devices/system/clocksource/clocksource0/current_clocksource: "tsc\n"
  sys/devices/system/clocksource/clocksource0/available_clocksource: "tsc hpet acpi_pm \n"
  proc/cmdline: "BOOT_IMAGE=/boot/vmlinuz-5.8.0-63-generic root=LABEL=root ro vsyscall=none vdso=0\n"
  proc/cpuinfo: |
    processor	: 0
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) Silver 4210 CPU @ 2.20GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc tsc_adjust

    processor	: 1
    vendor_id	: GenuineIntel
    model name	: Intel(R) Xeon(R) Silver 4210 CPU @ 2.20GHz
    flags		: fpu tsc msr pae sse2 syscall nx lm rdtscp constant_tsc nonstop_tsc tsc_adjust
  proc/sys/kernel/osrelease: "5.8.0-63-generic\n"
  etc/os-release: |
    ID=ubuntu
    VERSION_ID="20.04"
  sys/class/dmi/id/sys_vendor: "Example Systems\n"
  sys/class/dmi/id/product_name: "R240\n"
expect:
  current: tsc
  verdict: slow
  tsc.state: in_use
  advice.action: boot_args
  advice.target: null
  platform.hypervisor: none
  findings: [vdso_disabled, log_incomplete]
  not_findings: [tsc_demoted]
