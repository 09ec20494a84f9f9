---
# The role's logic is in plugins/module_utils/_change, and runs on the host. These files hold what only Ansible can do.
- name: Assess, change and verify the host
  timekeeping.linux.clocksource_engine:
    phase: change
  register: __clocksource_run

- name: Set the result
  ansible.builtin.import_tasks: result.yml

- name: Finish a change that has hooks or needs a reboot, or fail
  ansible.builtin.include_tasks: finish.yml
  when: __clocksource_run.next | default('') | length > 0 or __clocksource_run.failure | default('') | length > 0
