---
- name: Check the request before any host is touched
  any_errors_fatal: true
  block:
    - name: Refuse to run without an inventory
      ansible.builtin.fail:
        msg: No inventory with hosts was given, and this playbook never defaults to the local machine. Check -i.
      when: groups['all'] | length == 0

    - name: Work out the rollout's own defaults
      ansible.builtin.set_fact:
        __clocksource_wanted_state: "{{ __clocksource_rollout_state }}"
        __clocksource_wanted_runtime: "{{ clocksource_runtime | default(true) }}"
      delegate_to: localhost

    - name: Check each host's variables
      ansible.builtin.include_role:
        name: timekeeping.linux.clocksource
        tasks_from: settings
      vars:
        clocksource_state: "{{ __clocksource_wanted_state }}"
        clocksource_runtime: "{{ __clocksource_wanted_runtime }}"

    - name: Read the rollout's variables
      ansible.builtin.set_fact:
        __clocksource_objection: >-
          {{ __clocksource_rollout_kind
          | timekeeping.linux._rollout('objection', hostvars, ansible_play_hosts_all, __sizes, __soak) }}
        __clocksource_batches: "{{ __sizes }}"
        __clocksource_soak: "{{ __soak }}"
      vars:
        __sizes: "{{ clocksource_batches | default(['5%', '25%']) }}"
        __soak: "{{ clocksource_soak | default(30) }}"
      run_once: true
      delegate_to: "{{ hostvars.localhost.inventory_hostname }}"
      delegate_facts: true

    - name: Refuse a senseless rollout
      ansible.builtin.fail:
        msg: "{{ hostvars.localhost.__clocksource_objection }}"
      run_once: true
      delegate_to: localhost
      when: hostvars.localhost.__clocksource_objection | length > 0

    - name: Check the destination and the baseline
      timekeeping.linux.clocksource_report:
        dest: "{{ clocksource_report_dir | default('./clock-report') }}"
        baseline: "{{ clocksource_report_baseline | default('') }}"
        validate_only: true
      register: __clocksource_report_check
      run_once: true
      delegate_to: localhost
