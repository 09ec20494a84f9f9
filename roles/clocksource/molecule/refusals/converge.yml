---
- name: Refuse a demoted TSC
  hosts: demoted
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

- name: Refuse bad requests
  hosts: slow
  gather_facts: false
  tasks:
    - name: Look at the guest
      ansible.builtin.import_tasks: ../common/tasks/observe.yml
      vars:
        observe_as: original

    # Written to sysfs, either name would cancel the choice of hpet and move the host to tsc.
    - name: Ask for a source that does not exist
      timekeeping.linux.clocksource_switch:
        name: "{{ item }}"
      loop: [nonsense, "hpet "]
      register: switch  # noqa: var-naming[no-role-prefix]
      failed_when: "'acpi_pm' not in switch.msg | default('')"

    - name: Apply the role without privilege
      ansible.builtin.import_tasks: ../common/tasks/apply_and_fail.yml
      vars:
        ansible_user: visitor
        clocksource_runtime: true

    - name: It asked for root, and the host is untouched
      ansible.builtin.assert:
        that:
          - failure is search('root|become')
          - after == original
