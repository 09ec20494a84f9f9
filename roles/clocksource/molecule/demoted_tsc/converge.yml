---
- name: Refuse a demoted TSC
  hosts: all
  gather_facts: false
  vars:
    clocksource_runtime: true
  tasks:
    - name: Apply the role
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      vars:
        clocksource_fail_on_refusal: false

    - name: It refuses, and names the way out
      ansible.builtin.assert:
        that:
          - (clocksource_result.outcome, clocksource_result.code) == ('refused', 'tsc_demoted')
          - "'clocksource_trust_demoted_tsc' in clocksource_result.reason"
          - after == before

    - name: Ask for tsc by name, with refusals failing the host as they do by default
      ansible.builtin.import_tasks: ../common/tasks/apply_and_fail.yml
      vars:
        clocksource_name: tsc
        clocksource_persist: true

    - name: It refuses that too
      ansible.builtin.assert:
        that:
          - (clocksource_result.outcome, clocksource_result.code) == ('refused', 'tsc_demoted')
          - after == before

    - name: Ask the module for tsc
      timekeeping.linux.clocksource_switch:
        name: tsc
      register: switch  # noqa: var-naming[no-role-prefix]
      failed_when: "'TSCs unsynchronized' not in switch.msg | default('')"

- name: Bring a demoted TSC back
  hosts: all
  gather_facts: false
  vars:
    clocksource_name: tsc
    clocksource_persist: true
    clocksource_trust_demoted_tsc: true
  tasks:
    - name: Apply the role
      ansible.builtin.import_tasks: ../common/tasks/apply.yml

    - name: It tested the TSC, edited the menu and waits for a reboot
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - clocksource_result.warp_test.verdict == 'pass'
          - clocksource_result.reboot_required
          - "['clocksource=tsc', 'tsc=reliable'] is subset(after.menu_arguments)"
          - after.available == ['hpet', 'acpi_pm']

    - name: Apply the role again
      ansible.builtin.import_tasks: ../common/tasks/apply.yml

    - name: It still waits
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'unchanged'
          - clocksource_result.reboot_required
          - after == before

    - name: Apply the role, and let it reboot
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      vars:
        clocksource_reboot: true

    - name: Trace the calls
      ansible.builtin.import_tasks: ../common/tasks/strace.yml

    - name: The host came back fast
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - not clocksource_result.reboot_required
          - after.current == 'tsc'
          - strace_paths.CLOCK_MONOTONIC == 'vdso'
