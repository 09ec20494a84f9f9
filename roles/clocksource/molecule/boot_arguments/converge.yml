---
- name: Remove the argument that makes the host slow
  hosts: all
  gather_facts: false
  vars:
    boot_arguments: tsc=unstable
    clocksource_runtime: true
    clocksource_persist: true
    clocksource_reboot: true
    clocksource_fail_on_refusal: false
  tasks:
    - name: Boot with it
      ansible.builtin.import_tasks: ../common/tasks/boot_with.yml

    - name: Compare the facts with strace
      ansible.builtin.import_tasks: ../common/tasks/compare_with_strace.yml
      vars:
        source: {name: hpet, path: syscall, verdict: slow}

    - name: Apply the role with no source named
      ansible.builtin.import_tasks: ../common/tasks/apply.yml

    - name: Somebody chose that argument, so it stays
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'refused'
          - after == original

    - name: Apply the role with tsc named
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      vars:
        clocksource_name: tsc

    - name: Trace the calls
      ansible.builtin.import_tasks: ../common/tasks/strace.yml

    - name: The argument was only removed, and the host came back fast
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - after.running_arguments == original.running_arguments | reject('eq', boot_arguments) | list
          - after.current == 'tsc'
          - strace_paths.CLOCK_MONOTONIC == 'vdso'
