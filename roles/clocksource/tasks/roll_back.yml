---
- name: Plan the way back
  ansible.builtin.set_fact:
    __clocksource_undo: >-
      {{ __clocksource_plan
      | timekeeping.linux._role('undo', __clocksource_progress, __clocksource_problem, ansible_failed_result) }}

# The running source comes first: it is what hurts now. No step's failure keeps the next from trying.
- name: Switch back
  timekeeping.linux.clocksource_switch:
    name: "{{ __clocksource_undo.steps.switch.name | default(omit) }}"
    revert: "{{ __clocksource_undo.steps.switch.revert | default(false) }}"
    across_reboots: "{{ __clocksource_undo.steps.switch.revert | default(false) }}"
    settle: "{{ __clocksource_settings.settle }}"
  register: __clocksource_unswitched
  ignore_errors: true
  when: __clocksource_undo.steps.switch is defined

- name: Take back the edit of the boot arguments
  timekeeping.linux.kernel_args:
    revert: true
    keys: "{{ __clocksource_undo.steps.kernel_args.only }}"
    last: "{{ __clocksource_undo.steps.kernel_args.last | default(false) }}"
  register: __clocksource_unedited
  ignore_errors: true
  when: __clocksource_undo.steps.kernel_args is defined

- name: Take back the boot service
  timekeeping.linux.clocksource_service:
    name: "{{ __clocksource_undo.steps.service.name | default(omit) }}"
    state: "{{ __clocksource_undo.steps.service.state }}"
  register: __clocksource_uninstalled
  ignore_errors: true
  when: __clocksource_undo.steps.service is defined

- name: Take back the record
  timekeeping.linux.clocksource_record:
    target: "{{ __clocksource_undo.steps.record.target | default(omit) }}"
    method: "{{ __clocksource_undo.steps.record.method | default(omit) }}"
    add: "{{ __clocksource_undo.steps.record.add | default(omit) }}"
    remove: "{{ __clocksource_undo.steps.record.remove | default(omit) }}"
    state: "{{ __clocksource_undo.steps.record.state | default('present') }}"
  register: __clocksource_unrecorded
  ignore_errors: true
  when: __clocksource_undo.steps.record is defined and __clocksource_unedited is not failed

- name: Read the clock's state after the rollback
  ansible.builtin.import_tasks: facts.yml

- name: Record the outcome
  ansible.builtin.set_fact:
    clocksource_result: >-
      {{ __clocksource_plan
      | timekeeping.linux._role('undone', __clocksource_undo, __clocksource_undo_progress, __clocksource_facts) }}
