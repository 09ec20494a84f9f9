---
- name: Rehearse the change
  ansible.builtin.import_tasks: rehearse.yml
  vars:
    __clocksource_evidence: null

- name: Guard a move to tsc
  when: __clocksource_plan.precheck
  block:
    - name: Test the TSC across CPUs
      timekeeping.linux.time_warp_test:
        source: tsc
        duration: "{{ __clocksource_settings.warp_test.duration | default(omit) }}"
        cpus: "{{ __clocksource_settings.warp_test.cpus | default(omit) }}"
        include_isolated: "{{ __clocksource_settings.warp_test.include_isolated | default(omit) }}"
      register: __clocksource_precheck
      failed_when: false

    - name: Plan from the test
      ansible.builtin.set_fact:
        __clocksource_plan: >-
          {{ __clocksource_settings
          | timekeeping.linux._role('plan', __clocksource_facts, __clocksource_rehearsal, __clocksource_precheck) }}

- name: Rehearse again, since the test changed the arguments
  ansible.builtin.include_tasks: rehearse.yml
  vars:
    __clocksource_evidence: "{{ __clocksource_precheck }}"
  when: __clocksource_plan.rehearse
