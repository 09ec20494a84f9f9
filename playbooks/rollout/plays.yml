---
# Ansible's own guards carry on after a host becomes unreachable, and a failed batch skips the report. So no task here
# fails a host: each must prove itself well, and the rollout's state, kept on localhost, decides whether to go on.
# Facts go to localhost's own name, which is 127.0.0.1 if the inventory has such a host.
# No play has `vars` for the user's variables, which would outrank a host's own.
- name: Plan
  hosts: "{{ groups['all'] | timekeeping.linux._audit_hosts(ansible_inventory_sources) }}"  # localhost only to refuse
  gather_facts: false
  strategy: linear
  ignore_unreachable: true
  tasks:
    - name: Check the request
      ansible.builtin.import_tasks: check.yml

    - name: Plan and pre-check each host
      ansible.builtin.include_role:
        name: timekeeping.linux.clocksource
        tasks_from: assess
      when: not hostvars[inventory_hostname] | timekeeping.linux._unsupported_connection

    - name: Put the hosts that will change in batches
      ansible.builtin.set_fact:
        __clocksource_rollout: >-
          {{ __clocksource_rollout_kind
          | timekeeping.linux._rollout('schedule', hostvars, ansible_play_hosts_all, __sizes, ansible_check_mode) }}
        __clocksource_fleet: "{{ ansible_play_hosts_all }}"
      vars:
        __sizes: "{{ hostvars.localhost.__clocksource_batches }}"
      run_once: true
      delegate_to: "{{ hostvars.localhost.inventory_hostname }}"
      delegate_facts: true

- name: Change a batch
  hosts: "{{ hostvars.localhost.__clocksource_rollout | default(none) | timekeeping.linux._rollout('hosts') }}"
  serial: "{{ hostvars.localhost.__clocksource_rollout | default(none) | timekeeping.linux._rollout('sizes') }}"
  order: inventory
  gather_facts: false
  strategy: linear
  ignore_unreachable: true
  tasks:
    - name: Stop at the first harm
      ansible.builtin.meta: end_play
      when: hostvars.localhost.__clocksource_rollout.state != 'running'

    - name: Change, soak and judge the batch
      ansible.builtin.import_tasks: batch.yml

- name: Report
  hosts: all
  gather_facts: false
  strategy: linear
  tasks:
    - name: Report
      ansible.builtin.import_tasks: report.yml

    - name: Fail if the rollout did not finish
      ansible.builtin.fail:
        msg: "{{ __failure }}"
      vars:
        __failure: "{{ hostvars.localhost.__clocksource_rollout | timekeeping.linux._rollout('failure') }}"
      run_once: true
      delegate_to: localhost
      when: __failure | length > 0
