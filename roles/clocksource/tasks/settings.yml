---
# Delegated, since even a task that never connects loads its host's connection plugin, which may be missing.
- name: Read the variables
  ansible.builtin.set_fact:
    __clocksource_settings: >-
      {{ __clocksource_variables
      | timekeeping.linux._role('settings', __clocksource_defined, playbook_dir) }}
  vars:
    __clocksource_defined: "{{ query('ansible.builtin.varnames', '^clocksource_') }}"
  delegate_to: localhost

- name: Refuse bad variables
  ansible.builtin.fail:
    msg: "{{ __clocksource_settings.error }}"
  delegate_to: localhost
  when: __clocksource_settings.error is defined
