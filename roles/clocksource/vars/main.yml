---
__clocksource_variables:
  clocksource_state: "{{ clocksource_state }}"
  clocksource_name: "{{ clocksource_name }}"
  clocksource_runtime: "{{ clocksource_runtime }}"
  clocksource_persist: "{{ clocksource_persist }}"
  clocksource_persist_method: "{{ clocksource_persist_method }}"
  clocksource_tsc_reliable: "{{ clocksource_tsc_reliable }}"
  clocksource_warp_test: "{{ clocksource_warp_test }}"
  clocksource_accept_inconclusive: "{{ clocksource_accept_inconclusive }}"
  clocksource_trust_demoted_tsc: "{{ clocksource_trust_demoted_tsc }}"
  clocksource_settle: "{{ clocksource_settle }}"
  clocksource_reboot: "{{ clocksource_reboot }}"
  clocksource_reboot_timeout: "{{ clocksource_reboot_timeout }}"
  clocksource_before_reboot: "{{ clocksource_before_reboot }}"
  clocksource_after_reboot: "{{ clocksource_after_reboot }}"
  clocksource_fail_on_refusal: "{{ clocksource_fail_on_refusal }}"
  clocksource_opt_out: "{{ clocksource_opt_out }}"

# What each step of a change registered, and what each step of taking it back did.
__clocksource_progress:
  switch: "{{ __clocksource_switched }}"
  record: "{{ __clocksource_recorded }}"
  kernel_args: "{{ __clocksource_edited }}"
  service: "{{ __clocksource_installed }}"
  reboot: "{{ __clocksource_rebooted }}"
  facts: "{{ __clocksource_facts }}"
  clock_test: "{{ __clocksource_clock_test }}"

__clocksource_undo_progress:
  kernel_args: "{{ __clocksource_unedited }}"
  service: "{{ __clocksource_uninstalled }}"
  switch: "{{ __clocksource_unswitched }}"
  record: "{{ __clocksource_unrecorded }}"

__clocksource_rehearsal:
  switch: "{{ __clocksource_switch_rehearsal }}"
  kernel_args: "{{ __clocksource_kernel_args_rehearsal }}"
  service: "{{ __clocksource_service_rehearsal }}"
