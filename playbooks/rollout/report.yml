---
- name: Write the report
  timekeeping.linux.clocksource_report:
    dest: "{{ clocksource_report_dir | default('./clock-report') }}"
    baseline: "{{ __clocksource_report_check.baseline_copy | default('') }}"
    group_by: "{{ clocksource_report_group_by | default([]) }}"
    hosts: "{{ __clocksource_step.report.hosts }}"
    rollout: "{{ __clocksource_step.report.rollout }}"
    in_progress: "{{ __clocksource_step.report.in_progress }}"
    quiet: "{{ __clocksource_step.report.in_progress | length > 0 }}"
  run_once: true
  delegate_to: localhost
