---
# Each step in check mode, so that a refusal comes before any change. The plan reads the outcomes and the diffs.
- name: Rehearse
  check_mode: true
  diff: true
  block:
    - name: Rehearse the switch
      timekeeping.linux.clocksource_switch:
        name: "{{ __clocksource_plan.steps.switch.name | default(omit) }}"
        revert: "{{ __clocksource_plan.steps.switch.revert | default(false) }}"
        across_reboots: "{{ __clocksource_plan.steps.switch.revert | default(false) }}"
      register: __clocksource_switch_rehearsal
      changed_when: false
      failed_when: false
      when: __clocksource_plan.steps.switch is defined

    - name: Rehearse the edit of the boot arguments
      timekeeping.linux.kernel_args:
        add: "{{ __clocksource_plan.steps.kernel_args.add | default(omit) }}"
        remove: "{{ __clocksource_plan.steps.kernel_args.remove | default(omit) }}"
        revert: "{{ __clocksource_plan.steps.kernel_args.revert | default(false) }}"
        keys: "{{ __clocksource_plan.steps.kernel_args.only | default(omit) }}"
      register: __clocksource_kernel_args_rehearsal
      changed_when: false
      failed_when: false
      when: __clocksource_plan.steps.kernel_args is defined

    - name: Rehearse the boot service
      timekeeping.linux.clocksource_service:
        name: "{{ __clocksource_plan.steps.service.name | default(omit) }}"
        state: "{{ __clocksource_plan.steps.service.state }}"
      register: __clocksource_service_rehearsal
      changed_when: false
      failed_when: false
      when: __clocksource_plan.steps.service is defined

- name: Plan from the rehearsal
  ansible.builtin.set_fact:
    __clocksource_plan: >-
      {{ __clocksource_settings
      | timekeeping.linux._role('plan', __clocksource_facts, __clocksource_rehearsal, __clocksource_evidence) }}
