---
argument_specs:
  main:
    short_description: Move a host to a fast clocksource, only after proving that it is safe
    version_added: 1.0.0
    author: [The timekeeping.linux maintainers]
    description:
      - Diagnoses the host, tests the TSC across CPUs, switches or persists the source, verifies the result, and rolls
        back if the host is not well. With its defaults it only looks.
      - It leaves the variable C(clocksource_result). Every change needs root.
    options:
      clocksource_state:
        description: V(absent) puts back what the role changed, running source and boot files alike.
        type: str
        choices: [present, absent]
        default: present
      clocksource_name:
        description:
          - The source wanted. V(auto) follows the advice, so a fast host is left alone.
          - Only a named source overrides a boot argument, or takes a TSC that nothing vouches for.
        type: str
        default: auto
      clocksource_runtime:
        description: Switch now, through sysfs.
        type: bool
        default: false
      clocksource_persist:
        description: Keep the source across reboots.
        type: bool
        default: false
      clocksource_persist_method:
        description: V(bootloader) edits the kernel's arguments. V(service) installs a systemd unit that switches at boot.
        type: str
        choices: [bootloader, service]
        default: bootloader
      clocksource_tsc_reliable:
        description:
          - Whether to write C(tsc=reliable), which turns off the kernel's checks of the TSC. V(auto), V(true) or V(false).
          - V(auto) does so after a passed test, for an invariant TSC or on Xen HVM, except when leaving a slow kvm-clock.
        type: raw
        default: auto
      clocksource_warp_test:
        description: Options of M(timekeeping.linux.time_warp_test), which guards every move to tsc and verifies each switch.
        type: dict
        default: {}
        options:
          duration:
            description: The most seconds that a test may take.
            type: float
          cpus:
            description: The CPUs to test. Leaving one out makes the test inconclusive.
            type: list
            elements: raw
          include_isolated:
            description: Test isolated CPUs too.
            type: bool
          source:
            description: What the pre-check reads, which must be the counter itself.
            type: str
            choices: [tsc]
      clocksource_accept_inconclusive:
        description: Go on after an inconclusive test. Nothing overrides a failed one.
        type: bool
        default: false
      clocksource_trust_demoted_tsc:
        description: Persist tsc, with C(tsc=reliable), although the kernel gave it up. Never where it logged CPUs out of sync.
        type: bool
        default: false
      clocksource_settle:
        description: The seconds for which a switch must hold before it is verified.
        type: float
        default: 1.5
      clocksource_reboot:
        description: Reboot where the change needs it, then verify.
        type: bool
        default: false
      clocksource_reboot_timeout:
        description: The seconds to wait for a host to come back.
        type: int
        default: 600
      clocksource_before_reboot:
        description: A task file to run before a reboot, to drain the host. If it fails, the host is not rebooted.
        type: str
        default: ""
      clocksource_after_reboot:
        description: A task file to run after a reboot, once the host has proved itself well.
        type: str
        default: ""
      clocksource_fail_on_refusal:
        description: V(false) only records a refusal in C(clocksource_result).
        type: bool
        default: true
      clocksource_opt_out:
        description: Change nothing on this host, whatever the other variables say. Set it in the host's own variables.
        type: bool
        default: false
