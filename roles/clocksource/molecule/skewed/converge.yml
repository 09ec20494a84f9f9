---
- name: Refuse a TSC that is out of sync
  hosts: all
  serial: 1
  gather_facts: false
  vars:
    # Tens of microseconds: too little for the kernel's watchdog.
    cycles: {ahead: "100000", behind: "-100000"}
  tasks:
    - name: Offset the second vCPU
      ansible.builtin.import_tasks: ../common/tasks/lab.yml
      vars:
        lab_command: [skew, "{{ inventory_hostname }}", "1", "{{ cycles[inventory_hostname] }}"]

    - name: Apply the role, with every override
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      vars:
        clocksource_name: tsc
        clocksource_runtime: true
        clocksource_persist: true
        clocksource_accept_inconclusive: true
        clocksource_trust_demoted_tsc: true
        clocksource_fail_on_refusal: false

    - name: The warp test failed, and the host is untouched
      ansible.builtin.assert:
        that:
          - "'tsc' in before.available"
          - (clocksource_result.outcome, clocksource_result.code) == ('refused', 'tsc_out_of_sync')
          - clocksource_result.warp_test.verdict == 'fail'
          - 10000 < clocksource_result.warp_test.max_warp_ns < 100000  # that many cycles at 1 to 10 GHz
          - after == before
