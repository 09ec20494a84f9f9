---
# Ansible's own failure limits carry on after a host becomes unreachable, and a failed batch skips the report. So no task here
# fails a host: each must be verified, and the rollout's progress, kept on localhost, decides whether to continue.
# Facts go to localhost's own name, which is 127.0.0.1 if the inventory has such a host.
# No play has `vars` for the user's variables, which would outrank a host's own.
- name: Plan
  hosts: "{{ groups['all'] | timekeeping.linux._audit_hosts(ansible_inventory_sources) }}"  # localhost only shows the error
  gather_facts: false
  strategy: linear
  ignore_unreachable: true
  tasks:
    # Delegated, since even a task that never connects loads its host's connection plugin, which may be missing.
    - name: Check the request before any host is contacted
      any_errors_fatal: true
      run_once: true
      delegate_to: localhost
      block:
        - name: Check the variables and the approved plan
          timekeeping.linux.clocksource_rollout:
            phase: check
            kind: "{{ __clocksource_kind }}"
          register: __clocksource_request

        - name: Check the report's destination and baseline
          timekeeping.linux.clocksource_report:
            dest: "{{ clocksource_report_dir | default('./clock-report') }}"
            baseline: "{{ clocksource_report_baseline | default('') }}"
            group_by: "{{ clocksource_report_group_by | default([]) }}"
            validate_only: true
          register: __clocksource_report_check

    - name: Assess each host, and run the warp test
      timekeeping.linux.clocksource_engine:
        phase: plan
        rollout: true
      register: __clocksource_run
      ignore_errors: true
      when: not hostvars[inventory_hostname] | timekeeping.linux._unsupported_connection

    - name: Put the hosts that will change in batches
      timekeeping.linux.clocksource_rollout:
        phase: schedule
      register: __clocksource_step
      run_once: true
      delegate_to: localhost

    - name: Save the schedule
      ansible.builtin.set_fact:
        __clocksource_schedule: "{{ __clocksource_step.schedule }}"
        __clocksource_progress: "{{ __clocksource_step.progress }}"
        __clocksource_soak: "{{ __clocksource_step.soak }}"
      run_once: true
      delegate_to: "{{ hostvars.localhost.inventory_hostname }}"
      delegate_facts: true

- name: Change a batch
  hosts: "{{ hostvars.localhost.__clocksource_schedule.patterns | default(['!all']) }}"
  serial: "{{ hostvars.localhost.__clocksource_schedule.sizes | default([1]) }}"
  order: inventory
  gather_facts: false
  strategy: linear
  ignore_unreachable: true
  tasks:
    - name: Stop if an earlier batch failed
      ansible.builtin.meta: end_play
      when: hostvars.localhost.__clocksource_progress.state != 'running'

    - name: Change, soak and verify the batch
      ansible.builtin.import_tasks: batch.yml

- name: Report
  hosts: all
  gather_facts: false
  strategy: linear
  tasks:
    - name: Set clocksource_result on each host
      ansible.builtin.import_tasks: ../../roles/clocksource/tasks/result.yml

    - name: Summarize the rollout
      timekeeping.linux.clocksource_rollout:
        phase: conclude
      register: __clocksource_step
      run_once: true
      delegate_to: localhost

    - name: Write the report
      ansible.builtin.import_tasks: report.yml

    - name: Fail if the rollout did not do all that was asked
      ansible.builtin.fail:
        msg: "{{ __clocksource_step.failure }}"
      run_once: true
      delegate_to: localhost
      when: __clocksource_step.failure | length > 0
