---
# Sets the variable that `observe_as` names, or else `guest`.
- name: Look at the guest
  ansible.builtin.raw: "{{ lookup('file', playbook_dir ~ '/../common/files/observe.sh') }}"
  vars:
    ansible_user: root
  register: observation  # noqa: var-naming[no-role-prefix]
  changed_when: false
  check_mode: false

- name: Keep what was seen  # noqa: var-naming[no-jinja]
  ansible.builtin.set_fact:
    "{{ observe_as | default('guest') }}": "{{ observation.stdout | from_yaml }}"
