---
- name: Judge the evidence
  ansible.builtin.set_fact:
    __clocksource_problem: >-
      {{ __clocksource_plan
      | timekeeping.linux._role('problem', __clocksource_progress, __clocksource_stage) }}

- name: Stop, since the host is not well
  ansible.builtin.fail:
    msg: "{{ __clocksource_problem.reason }}"
  when: __clocksource_problem | length > 0
