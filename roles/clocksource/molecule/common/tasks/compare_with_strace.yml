---
# Switches to `source.name`, whose reads must take `source.path`, and holds the facts and the benchmark against strace.
# The guest is sound, so no source may be called wrong.
- name: Switch to {{ source.name }}
  ansible.builtin.raw: echo {{ source.name }} >/sys/devices/system/clocksource/clocksource0/current_clocksource
  changed_when: true

- name: Look at the guest
  ansible.builtin.import_tasks: observe.yml

- name: Trace the calls
  ansible.builtin.import_tasks: strace.yml

- name: Gather the facts
  timekeeping.linux.clocksource_facts:
    checks: true
    rate: true

- name: Run the benchmark
  timekeeping.linux.vdso_benchmark:
  register: benchmark  # noqa: var-naming[no-role-prefix]

- name: They agree with sysfs and strace
  ansible.builtin.assert:
    that:
      - strace_paths.CLOCK_MONOTONIC == source.path
      - facts.current == source.name
      - facts.available == guest.available
      - facts.verdict == source.verdict
      - facts.vdso.method == 'seccomp'
      - facts.vdso.paths == strace_paths
      - facts.read_ns > 0
      - facts.correctness.code in [none, 'clock_offset_wrong']  # its clock stood while it was saved
      - facts.correctness.warp_test.handoffs > 0
      - benchmark_paths == strace_paths
      - benchmark.benchmarks.CLOCK_MONOTONIC.median_ns > benchmark.loop_ns
    fail_msg: "{{ {'strace': strace_paths, 'facts': facts, 'benchmark': benchmark} | to_json }}"
  vars:
    facts: "{{ ansible_facts.clocksource }}"
    benchmark_paths: "{{ dict(benchmark.benchmarks | zip(benchmark.benchmarks.values() | map(attribute='path'))) }}"
