---
- name: Set clocksource_result
  ansible.builtin.set_fact:
    clocksource_result: "{{ __clocksource_run.result }}"
    __clocksource_facts: "{{ __clocksource_run.gathered }}"
  when: __clocksource_run.result is defined
