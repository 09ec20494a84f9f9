---
- name: Choose who goes
  ansible.builtin.set_fact:
    __clocksource_admitted: "{{ hostvars.localhost.__clocksource_rollout | timekeeping.linux._rollout('admit', hostvars) }}"
  run_once: true

- name: Count each host as failed until it proves itself well
  ansible.builtin.set_fact:
    clocksource_result: >-
      {{ clocksource_result
      | timekeeping.linux._rollout('start', inventory_hostname in __clocksource_admitted) }}

# For a run that ends here: the operator interrupts it, or Ansible does when a hook loses the whole batch.
- name: Keep the report up to date
  ansible.builtin.import_tasks: report.yml
  vars:
    __clocksource_checkpoint: true

- name: Plan again, since the first plan may be hours old, and change the host
  ansible.builtin.include_role:
    name: timekeeping.linux.clocksource
    tasks_from: apply
  when: inventory_hostname in __clocksource_admitted

- name: Soak
  ansible.builtin.pause:
    seconds: "{{ hostvars.localhost.__clocksource_soak | timekeeping.linux._rollout('soak') }}"
  when: hostvars.localhost.__clocksource_soak | timekeeping.linux._rollout('soak') > 0

- name: Look again
  ansible.builtin.include_role:
    name: timekeeping.linux.clocksource
    tasks_from: soak
  when: clocksource_result.outcome == 'changed'

- name: Judge the batch
  ansible.builtin.set_fact:
    __clocksource_rollout: "{{ hostvars.localhost.__clocksource_rollout | timekeeping.linux._rollout('advance', hostvars) }}"
  run_once: true
  delegate_to: "{{ hostvars.localhost.inventory_hostname }}"
  delegate_facts: true

- name: Show the progress
  ansible.builtin.debug:
    msg: "{{ hostvars.localhost.__clocksource_rollout | timekeeping.linux._rollout('progress', hostvars) }}"
  run_once: true
