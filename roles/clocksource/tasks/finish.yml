---
- name: Run the hooks and the reboot
  ansible.builtin.include_tasks: change.yml
  when: __clocksource_run.next | length > 0

- name: Tell Ansible that the host is unreachable
  timekeeping.linux.clocksource_engine:
    phase: lost
  when: clocksource_result.code == 'unreachable'

- name: Check the result
  ansible.builtin.fail:
    msg: "{{ __clocksource_run.failure }}"
  when: __clocksource_run.failure | length > 0
