---
- name: Replace the xen source
  hosts: all
  gather_facts: false
  tasks:
    - name: Compare with strace, and end on xen
      ansible.builtin.import_tasks: ../common/tasks/compare_each.yml
      vars:
        sources:
          - {name: tsc, path: vdso, verdict: fast}
          - {name: xen, path: syscall, verdict: slow}

    - name: The facts find it slow and fixable
      ansible.builtin.assert:
        that:
          - facts.platform.hypervisor == 'xen'
          - (facts.current, facts.verdict) == ('xen', 'slow')
          - (facts.advice.action, facts.advice.target, facts.advice.fixable) == ('switch', 'tsc', true)
        fail_msg: "{{ facts | to_json }}"
      vars:
        facts: "{{ ansible_facts.clocksource }}"

    - name: Apply the role
      ansible.builtin.import_tasks: ../common/tasks/apply.yml
      vars:
        clocksource_runtime: true

    - name: Trace the calls
      ansible.builtin.import_tasks: ../common/tasks/strace.yml

    - name: Reads have left the kernel
      ansible.builtin.assert:
        that:
          - clocksource_result.outcome == 'changed'
          - clocksource_result.after.read_ns < clocksource_result.before.read_ns
          - after.current == 'tsc'
          - strace_paths.CLOCK_MONOTONIC == 'vdso'
