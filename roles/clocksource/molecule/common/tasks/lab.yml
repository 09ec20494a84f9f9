---
- name: Run the lab's command line
  ansible.builtin.command:
    argv: "{{ [ansible_playbook_python, '-m', 'tests.lab', lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY')] + lab_command }}"
    chdir: "{{ playbook_dir }}/../../../.."
  delegate_to: localhost
  changed_when: true
