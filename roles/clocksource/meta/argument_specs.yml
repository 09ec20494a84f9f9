---
argument_specs:
  main:
    short_description: Move a host to a fast clocksource, only after proving that it is safe
    version_added: 1.0.0
    author: [The timekeeping.linux maintainers]
    description:
      - Diagnoses the host, tests the TSC across CPUs, switches or persists the clocksource, verifies the result, and rolls
        back if the host is not healthy. With its defaults it changes nothing.
      - It finishes a change that an interrupted run began, by verifying it or rolling it back.
      - It leaves the variable C(clocksource_result). Every change needs root.
    options:
      clocksource_state:
        description: V(absent) undoes the role's changes to the running clocksource and the boot files, and removes the guard. A fallback stays.
        type: str
        choices: [present, absent]
        default: present
      clocksource_name:
        description:
          - The clocksource to use. V(auto) follows the advice, so a fast host is left alone.
          - V(auto) never changes an existing boot argument, and takes no TSC whose stability is not guaranteed.
        type: str
        default: auto
      clocksource_runtime:
        description: Switch now, through sysfs.
        type: bool
        default: false
      clocksource_persist:
        description: Keep the clocksource across reboots, and restore what was persisted if somebody removed it.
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
            It never does for a CPU with C(tsc_adjust), while a CPU is offline or reserved, or without a guard that can fall back.
          - V(true) is refused where the kernel repaired the TSC at boot. V(false) removes one that the role wrote.
        type: raw
        default: auto
      clocksource_warp_test:
        description:
          - A dictionary of options for M(timekeeping.linux.time_warp_test), which assesses the host, runs before every move to tsc, and verifies each switch.
          - It takes C(duration), C(cpus) and C(include_isolated). Leaving a CPU out makes the test of tsc inconclusive.
        type: raw  # the role checks it, since Ansible's own check crashes on a value that is no dictionary
        default: {}
      clocksource_accept_inconclusive:
        description: Continue after an inconclusive warp test. Nothing overrides a failed one.
        type: bool
        default: false
      clocksource_trust_demoted_tsc:
        description:
          - Persist tsc, with C(tsc=nowatchdog) or C(tsc=reliable), although the kernel marked it unstable.
          - It is refused where the kernel logged CPUs out of sync, or a cause that neither argument prevents.
        type: bool
        default: false
      clocksource_allow_sealed_boot:
        description:
          - Edit the boot files although a signature covers them, or a TPM has sealed a disk key to the command line.
          - You must then sign or seal again before the next boot. So the role never reboots such a host.
        type: bool
        default: false
        version_added: 2.0.0
      clocksource_clear_fallback:
        description:
          - Say that the platform is repaired after a fallback. The TSC is tested again, and only if it passes is the
            fault forgotten, for every clocksource that it lists. The run then goes on as the other variables ask.
          - Give it for one run, with C(-e). In a nightly run, a fault that comes and goes would be cleared every night.
        type: bool
        default: false
        version_added: 3.0.0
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
        description: A task file to run after a reboot, once the host is verified.
        type: str
        default: ""
      clocksource_before_change:
        description: A task file to run before any change, for example to drain the host. If it fails, nothing is changed.
        type: str
        default: ""
        version_added: 1.1.0
      clocksource_after_change:
        description: A task file to run after any change, once the host is verified. If it fails, the host has failed its health check.
        type: str
        default: ""
        version_added: 1.1.0
      clocksource_guard:
        description:
          - Whether to install the guard, a systemd service that keeps checking the clock, with the command-line tool.
          - V(auto) installs it where the role moves onto, or persists, a TSC that no kernel watchdog will check. It stays
            until an undo. A guard that is there is updated, and keeps each setting that you do not set.
          - V(true) is a change by itself. V(false) leaves an installed guard as it is, and only O(clocksource_state=absent) removes it.
        type: raw
        default: auto
        version_added: 1.1.0
      clocksource_guard_interval:
        description: The seconds between two rounds of the guard, from 5 to 86400. A new guard takes 5.
        type: int
        version_added: 1.1.0
      clocksource_guard_action:
        description:
          - On a TSC that is proved wrong, V(fall_back) moves to the best clocksource that passes. V(report) only logs.
            A new guard takes V(fall_back).
        type: str
        choices: [fall_back, report]
        version_added: 1.1.0
      clocksource_guard_switch:
        description: From the next boot on, the guard makes the switch that V(auto) would, after the warp test. A new guard does not.
        type: bool
        version_added: 1.1.0
      clocksource_guard_metrics:
        description:
          - A file that ends in C(.prom), in the directory of node_exporter's textfile collector. Empty means none.
          - V(auto) takes that directory from the configuration of the host's node_exporter, if it has one. A new guard takes V(auto).
        type: str
        version_added: 1.1.0
      clocksource_native_code:
        description:
          - V(false) loads none of the collection's compiled code on the host, so there are no costs and no warp test.
            The audit reads this variable too.
          - The role then refuses to select or persist tsc, and any other switch needs O(clocksource_accept_inconclusive).
            A guard that it installs only reports.
        type: bool
        default: true
        version_added: 1.1.0
      clocksource_max_offset:
        description:
          - The seconds that the wall clock may be ahead or behind. The audit and the guard use it too. Where it is not
            set, the limit is 1, and an installed guard keeps its own.
          - A larger offset is reported as wrong time, and never causes, refuses or stops a change.
        type: float
        version_added: 2.0.0
      clocksource_fail_on_refusal:
        description: V(false) only records a refusal in C(clocksource_result).
        type: bool
        default: true
      clocksource_opt_out:
        description: Change nothing on this host, whatever the other variables say. Set it in the host's own variables.
        type: bool
        default: false
