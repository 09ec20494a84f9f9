---
- name: An unmodified guest
  hosts: all
  gather_facts: false
  tasks:
    - name: Test the TSC and the clock across CPUs
      timekeeping.linux.time_warp_test:
        source: "{{ item }}"
        duration: 30
      loop: [tsc, clock]
      register: warp_test  # noqa: var-naming[no-role-prefix]
      failed_when: warp_test.verdict != 'pass' or warp_test.cpus_tested != [0, 1]

    - name: Gather the facts without privilege
      timekeeping.linux.clocksource_facts:
      remote_user: visitor

    - name: Only the kernel's log is missing from them
      ansible.builtin.assert:
        that:
          - ansible_facts.clocksource.verdict == 'fast'
          - ansible_facts.clocksource.vdso.method == 'seccomp'
          - ansible_facts.clocksource.tsc.invariant
          - not ansible_facts.clocksource.kernel_log.readable
        fail_msg: "{{ ansible_facts.clocksource | to_json }}"

- name: A fast host is left alone
  hosts: all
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

- name: Every source
  hosts: all
  gather_facts: false
  tasks:
    - name: Compare with strace
      ansible.builtin.import_tasks: ../common/tasks/compare_each.yml
      vars:
        sources:
          - {name: tsc, path: vdso, verdict: fast}
          - {name: hpet, path: syscall, verdict: slow}
          - {name: acpi_pm, path: syscall, verdict: slow}
