---
- name: Reboot, without the role
  ansible.builtin.import_tasks: lab.yml
  vars:
    lab_command: [reboot, "{{ inventory_hostname }}"]
