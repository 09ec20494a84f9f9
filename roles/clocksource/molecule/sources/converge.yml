---
- name: An unmodified guest
  hosts: plain
  gather_facts: false
  tasks:
    - name: Test the TSC and the clock across CPUs
      timekeeping.linux.time_warp_test:
        source: "{{ item }}"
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

- name: Every source
  hosts: all
  gather_facts: false
  vars:
    sources:
      plain:
        - {name: tsc, path: vdso, verdict: fast}
        - {name: hpet, path: syscall, verdict: slow}
        - {name: acpi_pm, path: syscall, verdict: slow}
      dom0:
        - {name: tsc, path: vdso, verdict: fast}
        - {name: xen, path: syscall, verdict: slow}
  serial: 1
  tasks:
    - name: Compare with strace
      ansible.builtin.include_tasks: ../common/tasks/compare_with_strace.yml
      loop: "{{ sources[inventory_hostname] }}"
      loop_control:
        loop_var: source

    - name: None was left out
      ansible.builtin.assert:
        that: sources[inventory_hostname] | map(attribute='name') | list == guest.available
