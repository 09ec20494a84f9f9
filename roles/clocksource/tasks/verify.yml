---
- name: Read the clock's state again
  ansible.builtin.import_tasks: facts.yml

- name: Test that time does not run backwards
  timekeeping.linux.time_warp_test:
    source: clock
    duration: "{{ __clocksource_settings.warp_test.duration | default(omit) }}"
    cpus: "{{ __clocksource_settings.warp_test.cpus | default(omit) }}"
    include_isolated: "{{ __clocksource_settings.warp_test.include_isolated | default(omit) }}"
  register: __clocksource_clock_test
  when: __clocksource_plan.test_clock and __clocksource_facts is reachable

- name: Judge the host
  ansible.builtin.import_tasks: judge.yml
