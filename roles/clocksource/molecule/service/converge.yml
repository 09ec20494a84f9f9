---
- name: Persist through a unit
  hosts: all
  gather_facts: false
  vars:
    clocksource_name: tsc
    clocksource_runtime: true
    clocksource_persist: true
    clocksource_persist_method: service
  tasks:
    - name: Boot on hpet
      ansible.builtin.import_tasks: ../common/tasks/boot_with.yml
      vars:
        boot_arguments: clocksource=hpet

    - name: Apply the role
      ansible.builtin.import_tasks: ../common/tasks/apply.yml

    - name: It switched, and installed a unit
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - after.current == 'tsc'
          - after.units != original.units
          - after.boot_files == original.boot_files

    - name: Reboot
      ansible.builtin.import_tasks: ../common/tasks/reboot.yml

    - name: Read the unit's log
      ansible.builtin.raw: journalctl --boot --output cat --unit {{ after.units | difference(original.units) | first | basename }}
      register: unit_log  # noqa: var-naming[no-role-prefix]
      changed_when: false

    - name: Apply the role again
      ansible.builtin.import_tasks: ../common/tasks/apply.yml

    - name: The unit had switched, and said so
      ansible.builtin.assert:
        that:
          - before.current == 'tsc'
          - unit_log.stdout is search('hpet.*tsc')
          - clocksource_result.outcome == 'unchanged'
          - after == before
        fail_msg: "{{ unit_log.stdout }}"

    - name: Undo
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      vars:
        clocksource_state: absent

    - name: The unit is gone, and the host is back on hpet
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - after.units == original.units
          - after.current == 'hpet'
          - after.records == []
