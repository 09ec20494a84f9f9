---
- name: Write the report
  timekeeping.linux.clocksource_report:
    dest: "{{ clocksource_report_dir | default('./clock-report') }}"
    baseline: "{{ __clocksource_report_check.baseline_copy | default('') }}"
    hosts: "{{ hostvars.localhost.__clocksource_fleet }}"
    rollout: "{{ hostvars.localhost.__clocksource_rollout | timekeeping.linux._rollout('reported') }}"
    quiet: "{{ __clocksource_checkpoint | default(false) }}"
  run_once: true
  delegate_to: localhost
