---
- name: The switched host is fast
  hosts: slow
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

- name: A fast host is left alone
  hosts: fast
  gather_facts: false
  tasks:
    - name: Apply the role, with every change allowed
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      vars:
        clocksource_runtime: true
        clocksource_persist: true
        clocksource_reboot: true

    - name: Nothing changed
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'unchanged'
          - after == before
