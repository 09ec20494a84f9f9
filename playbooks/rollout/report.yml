---
- name: Write the report
  timekeeping.linux.clocksource_report:
    dest: "{{ clocksource_report_dir | default('./clock-report') }}"
    baseline: "{{ clocksource_report_baseline | default('') }}"
    rollout: "{{ hostvars.localhost.__clocksource_rollout | timekeeping.linux._rollout_reported }}"
  run_once: true
  delegate_to: localhost
