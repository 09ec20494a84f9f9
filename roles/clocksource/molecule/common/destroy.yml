---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Delete the guests
      ansible.builtin.import_tasks: tasks/lab.yml
      vars:
        lab_command: [destroy]
