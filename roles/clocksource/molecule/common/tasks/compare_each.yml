---
# As compare_with_strace.yml, for each of `sources`. They must be all that the guest offers.
- name: Compare with strace
  ansible.builtin.include_tasks: compare_with_strace.yml
  loop: "{{ sources }}"
  loop_control:
    loop_var: source

- name: None was left out
  ansible.builtin.assert:
    that: sources | map(attribute='name') | list == guest.available
