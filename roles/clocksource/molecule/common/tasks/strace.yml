---
# Sets `strace_paths`: {call: vdso, syscall or unsupported}.
- name: Ask strace which calls enter the kernel
  ansible.builtin.script:
    cmd: ../common/files/strace_paths.py
    executable: python3
  register: strace  # noqa: var-naming[no-role-prefix]
  changed_when: false

- name: Keep its answer
  ansible.builtin.set_fact:
    strace_paths: "{{ strace.stdout | from_json }}"  # noqa: var-naming[no-role-prefix]
