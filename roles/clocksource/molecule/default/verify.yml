---
- name: The switched host is fast
  hosts: all
  gather_facts: false
  tasks:
    - name: Trace its calls
      ansible.builtin.import_tasks: ../common/tasks/strace.yml

    - name: Reads have left the kernel
      ansible.builtin.assert:
        that:
          - strace_paths.CLOCK_MONOTONIC == 'vdso'
          - strace_paths.CLOCK_REALTIME == 'vdso'
          - strace_paths.gettimeofday == 'vdso'
