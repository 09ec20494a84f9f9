---
- name: Announce the batch
  timekeeping.linux.clocksource_rollout:
    phase: start_batch
  register: __clocksource_step
  run_once: true
  delegate_to: localhost

# This report remains if the run ends during the batch: the operator may interrupt it, and Ansible ends it when every
# host of the batch becomes unreachable in a hook.
- name: Write an interim report
  ansible.builtin.import_tasks: report.yml
  when: __clocksource_step.report | length > 0

# The engine assesses the host again, since the plan may be hours old.
- name: Change and verify each host
  timekeeping.linux.clocksource_engine:
    phase: change
    rollout: true
    admitted: "{{ inventory_hostname in __clocksource_step.admitted }}"
  register: __clocksource_run
  ignore_errors: true

- name: Run the hooks and the reboots
  ansible.builtin.include_role:
    name: timekeeping.linux.clocksource
    tasks_from: change
  when: __clocksource_run.next | default('') not in ['', 'soak']

- name: Wait while the batch soaks
  ansible.builtin.pause:
    seconds: "{{ hostvars.localhost.__clocksource_soak }}"
  when: hostvars.localhost.__clocksource_soak | int > 0

- name: Verify each host after the soak, or roll back
  timekeeping.linux.clocksource_engine:
    phase: soaked
  register: __clocksource_run
  ignore_errors: true

- name: Decide whether to continue
  timekeeping.linux.clocksource_rollout:
    phase: end_batch
  register: __clocksource_step
  run_once: true
  delegate_to: localhost

- name: Save the rollout's progress
  ansible.builtin.set_fact:
    __clocksource_progress: "{{ __clocksource_step.progress }}"
  run_once: true
  delegate_to: "{{ hostvars.localhost.inventory_hostname }}"
  delegate_facts: true
