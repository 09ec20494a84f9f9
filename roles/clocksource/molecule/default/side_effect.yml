---
- name: Undo the switch
  hosts: all
  gather_facts: false
  vars:
    clocksource_state: absent
  tasks:
    - name: Apply the role
      ansible.builtin.import_tasks: ../common/tasks/apply.yml

    - name: The host is back on hpet
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - after.current == 'hpet'
          - after.records == []

    - name: Apply the role again
      ansible.builtin.import_tasks: ../common/tasks/apply.yml

    - name: Nothing is left to undo
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'unchanged'
          - after == before

- name: Refuse bad requests
  hosts: all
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
