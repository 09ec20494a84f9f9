---
- name: Undo the switch
  hosts: slow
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
