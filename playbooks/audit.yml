---
# Read-only. Its variables are in docs/reference/options.md. The play sets no `vars`, which would outrank the inventory.
- name: Audit clock reads
  hosts: "{{ groups['all'] | timekeeping.linux._audit_hosts(ansible_inventory_sources) }}"
  tags: [timekeeping, timekeeping_audit]
  gather_facts: false
  strategy: ansible.builtin.linear  # the report must wait for every host
  # A host that fails is a row of the report, not the end of the run.
  ignore_unreachable: true
  module_defaults:
    timekeeping.linux.clocksource_report:
      dest: "{{ clocksource_report_dir | default('./clock-report') }}"
      baseline: "{{ (clocksource_report_baseline or '') if clocksource_report_baseline is defined else omit }}"
      merge: "{{ clocksource_report_merge | default([]) }}"
      group_by: "{{ clocksource_report_group_by | default([]) }}"
  tasks:
    # Delegated, since even a task that never connects loads its host's connection plugin, which may be missing.
    - name: Check the audit's variables
      ansible.builtin.validate_argument_spec:
        argument_spec:
          clocksource_audit_benchmark: {type: bool}
          clocksource_audit_callers: {type: bool}
          clocksource_audit_checks: {type: bool}
          clocksource_audit_fail_on_slow: {type: bool}
          clocksource_audit_fail_on_wrong: {type: bool}
          clocksource_audit_rate: {type: bool}
          clocksource_max_offset: {type: float}
          clocksource_native_code: {type: bool}
      run_once: true  # noqa: run-once[task]
      delegate_to: localhost

    - name: Check the report's destination and baseline
      timekeeping.linux.clocksource_report:
        validate_only: true
      run_once: true  # noqa: run-once[task]
      delegate_to: localhost

    - name: Gather the clocksource facts
      timekeeping.linux.clocksource_facts:
        benchmark: "{{ clocksource_audit_benchmark | default(clocksource_native_code | default(true)) }}"
        checks: "{{ clocksource_audit_checks | default(true) }}"
        rate: "{{ clocksource_audit_rate | default(false) }}"
        max_offset: "{{ clocksource_max_offset | default(omit) }}"
        native_code: "{{ clocksource_native_code | default(true) }}"
      register: __clocksource_facts
      ignore_errors: true
      when: not hostvars[inventory_hostname] | timekeeping.linux._unsupported_connection

    - name: Count clock system calls by process
      timekeeping.linux.clock_callers_info:
        native_code: "{{ clocksource_native_code | default(true) }}"
      register: __clocksource_callers
      ignore_errors: true
      when:
        - clocksource_audit_callers | default(false) | bool
        - __clocksource_facts.ansible_facts.ansible_clocksource.verdict | default('') in ('slow', 'fast')

    - name: Write the report
      timekeeping.linux.clocksource_report:
      register: __clocksource_report
      run_once: true  # noqa: run-once[task]
      delegate_to: localhost

    - name: Fail if a check was asked for, and no host gave facts
      ansible.builtin.fail:
        msg: No host gave facts, so nothing shows that reads are fast or that the time is right. See the report above.
      run_once: true  # noqa: run-once[task]
      delegate_to: localhost
      when:
        - clocksource_audit_fail_on_wrong | default(false) | bool or clocksource_audit_fail_on_slow | default(false) | bool
        - __clocksource_report.summary.fast + __clocksource_report.summary.slow + __clocksource_report.summary.unknown == 0

    - name: Fail on hosts with wrong time, if asked to
      ansible.builtin.fail:
        msg: "Hosts with wrong time that are not muted: {{ __clocksource_report.summary.wrong_unmuted }}. See the report above."
      run_once: true  # noqa: run-once[task]
      delegate_to: localhost
      when: clocksource_audit_fail_on_wrong | default(false) | bool and __clocksource_report.summary.wrong_unmuted > 0

    - name: Fail on slow hosts, if asked to
      ansible.builtin.fail:
        msg: "Slow hosts that are not muted: {{ __clocksource_report.summary.slow_unmuted }}. See the report above."
      run_once: true  # noqa: run-once[task]
      delegate_to: localhost
      when: clocksource_audit_fail_on_slow | default(false) | bool and __clocksource_report.summary.slow_unmuted > 0
