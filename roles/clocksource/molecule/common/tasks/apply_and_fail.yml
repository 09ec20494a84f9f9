---
# As apply.yml, for a run that must fail the host. Also sets `failure`, its message.
- name: Forget any earlier failure
  ansible.builtin.set_fact:
    failure: ""  # noqa: var-naming[no-role-prefix]

- name: Run the role, and survive it
  block:
    - name: Apply the role
      ansible.builtin.import_tasks: apply.yml
  rescue:
    - name: Keep the message
      ansible.builtin.set_fact:
        failure: "{{ ansible_failed_result.msg }}"  # noqa: var-naming[no-role-prefix]

    - name: Look at the guest after
      ansible.builtin.import_tasks: observe.yml
      vars:
        observe_as: after

- name: The role failed
  ansible.builtin.assert:
    that: failure | length > 0
