---
- name: Check the variables
  ansible.builtin.import_tasks: settings.yml

- name: Assess and change the host
  ansible.builtin.import_tasks: apply.yml

- name: Say what happened
  ansible.builtin.debug:
    msg: "{{ clocksource_result | timekeeping.linux._role('summary') }}"

- name: Fail unless the host is as asked
  ansible.builtin.fail:
    msg: "{{ clocksource_result.outcome }} ({{ clocksource_result.code }}): {{ clocksource_result.reason }}"
  when: clocksource_result.outcome in __clocksource_settings.failing_outcomes
