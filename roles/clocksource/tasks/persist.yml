---
- name: Record the source that ran before
  timekeeping.linux.clocksource_record:
    target: "{{ __clocksource_plan.steps.record.target }}"
    method: "{{ __clocksource_plan.steps.record.method }}"
    add: "{{ __clocksource_plan.steps.record.add }}"
    remove: "{{ __clocksource_plan.steps.record.remove }}"
  register: __clocksource_recorded
  when: __clocksource_plan.steps.record is defined

- name: Edit the boot arguments
  timekeeping.linux.kernel_args:
    add: "{{ __clocksource_plan.steps.kernel_args.add | default(omit) }}"
    remove: "{{ __clocksource_plan.steps.kernel_args.remove | default(omit) }}"
    revert: "{{ __clocksource_plan.steps.kernel_args.revert | default(false) }}"
    keys: "{{ __clocksource_plan.steps.kernel_args.only | default(omit) }}"
  register: __clocksource_edited
  when: __clocksource_plan.steps.kernel_args is defined and __clocksource_recorded is reachable

- name: Set up the boot service
  timekeeping.linux.clocksource_service:
    name: "{{ __clocksource_plan.steps.service.name | default(omit) }}"
    state: "{{ __clocksource_plan.steps.service.state }}"
  register: __clocksource_installed
  when: __clocksource_plan.steps.service is defined and __clocksource_recorded is reachable

- name: Check that every step reached the host
  ansible.builtin.import_tasks: judge.yml
  vars:
    __clocksource_stage: edited
