---
- name: Switch a slow host
  hosts: all
  gather_facts: false
  tasks:
    - name: Apply the role
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      vars:
        clocksource_runtime: true

    - name: Check mode runs the warp test, foretells the switch and changes nothing
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - clocksource_result.warp_test.verdict == 'pass'
          - after == before
      when: ansible_check_mode

    - name: The first run switches, and touches nothing of the boot
      ansible.builtin.assert:
        that:
          - before.current == 'hpet'
          - after.current == 'tsc'
          - after.boot_files == before.boot_files
          - clocksource_result.outcome == 'changed'
          - clocksource_result.warp_test.verdict == 'pass'
          - (clocksource_result.before.current, clocksource_result.before.verdict) == ('hpet', 'slow')
          - (clocksource_result.after.current, clocksource_result.after.verdict) == ('tsc', 'fast')
          - not clocksource_result.reboot_required
      when: not ansible_check_mode
      tags: [molecule-idempotence-notest]
