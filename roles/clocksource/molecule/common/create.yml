---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start each guest
      ansible.builtin.include_tasks: tasks/lab.yml
      vars:
        lab_command:
          - start
          - "{{ item.name }}"
          - --profile={{ item.profile | default('invariant') }}
          - --clocksource={{ item.clocksource | default('') }}
      loop: "{{ molecule_yml.platforms }}"
