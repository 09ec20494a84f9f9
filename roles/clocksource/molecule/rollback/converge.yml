---
- name: Report a switch that does not hold
  hosts: all
  gather_facts: false
  tasks:
    - name: Have the TSC demoted as soon as it is current
      ansible.builtin.raw: systemd-run probe sabotage 0
      changed_when: true

    - name: Apply the role
      ansible.builtin.import_tasks: ../common/tasks/apply_and_fail.yml
      vars:
        clocksource_runtime: true
        clocksource_persist: true

    # Left to itself the kernel falls back to hpet, so acpi_pm shows that the role put the source back.
    - name: It was rolled back, and nothing was persisted
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'rolled_back'
          - clocksource_result.warp_test.verdict == 'pass'
          - "'tsc' not in after.available"
          - after.current == 'acpi_pm'
          - after.boot_files == before.boot_files
          - after.records == []
        fail_msg: "{{ {'result': clocksource_result, 'guest': after} | to_json }}"
