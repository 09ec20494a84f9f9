---
# With these the role changes nothing. meta/argument_specs.yml describes each.
# The guard's settings and clocksource_max_offset have no default here: one that is not set keeps the installed guard's.
clocksource_state: present
clocksource_name: auto
clocksource_runtime: false
clocksource_persist: false
clocksource_persist_method: bootloader
clocksource_tsc_reliable: auto
clocksource_warp_test: {}
clocksource_accept_inconclusive: false
clocksource_trust_demoted_tsc: false
clocksource_allow_sealed_boot: false
clocksource_clear_fallback: false
clocksource_settle: 1.5
clocksource_reboot: false
clocksource_reboot_timeout: 600
clocksource_before_reboot: ""
clocksource_after_reboot: ""
clocksource_before_change: ""
clocksource_after_change: ""
clocksource_guard: auto
clocksource_native_code: true
clocksource_fail_on_refusal: true
clocksource_opt_out: false
